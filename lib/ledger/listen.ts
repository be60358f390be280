import pg from 'pg';

/**
 * Calls back with each notification, and reconnects after an outage. Notifications only make things prompt:
 * one can be missed, so every listener also polls.
 */
export function listen(
  url: string,
  channel: 'countersign_events' | 'countersign_outbox',
  onNotice: (payload: string) => void,
): () => Promise<void> {
  let client: pg.Client;
  let retry: NodeJS.Timeout | undefined;
  let stopped = false;
  const connect = (): void => {
    client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
    client.on('error', () => undefined).on('notification', ({ payload = '' }) => onNotice(payload));
    client.once('end', () => (retry = stopped ? undefined : setTimeout(connect, 1000)));
    client
      .connect()
      .then(() => client.query(`LISTEN ${channel}`))
      .catch(() => client.end());
  };
  connect();
  return async () => {
    stopped = true;
    clearTimeout(retry);
    await client.end();
  };
}
