import { expect, inject, onTestFinished, test } from 'vitest';
import { Ledger } from '../../lib/ledger/ledger.js';

test('a long queue for a connection is not taken for an outage', async () => {
  const ledger = new Ledger(inject('servers').postgres, { patienceMs: 5000, connections: 1 });
  onTestFinished(() => ledger.close());
  // Together they take longer than the driver lets one wait.
  const queries = Array.from({ length: 115 }, () => ledger.query('SELECT pg_sleep(0.1)'));
  expect(await Promise.all(queries)).toHaveLength(115);
});
