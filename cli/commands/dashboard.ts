import { type DashboardOptions, serveDashboard } from '../../dashboard/server.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const dashboard: Action<[], DashboardOptions> = async (terminal, _args, options) => {
  const { url, actor, close } = await serveDashboard(await terminal.connection(), options);
  const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  terminal.result({ url }, [
    ['The dashboard is at ', ['cyan', url]],
    [['dim', `Whoever has this address acts as ${actor}. Ctrl-C stops the dashboard, and no loop.`]],
  ]);
  await stopped;
  await close();
  return EXIT.ok;
};
