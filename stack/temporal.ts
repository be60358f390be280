import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { RUBRIC_ATTRIBUTE, STATUS_ATTRIBUTE } from '../workflows/loop/names.js';
import { type InstallContext, runTool } from './install.js';
import { choosePort, type Launch, type State } from './part.js';
import { DATABASE, provideTemporal, temporalFolder } from './programs.js';
import { serverEnvironment } from './settings.js';

export const NAMESPACE = 'default';
const RETENTION = `${90 * 24}h`;

const DYNAMIC_CONFIG = [
  // The default throttle makes a loop nearly five times slower.
  'history.transferProcessorMaxPollRPS=1000',
  'system.enableActivityEagerExecution=true',
  'frontend.enableServerVersionCheck=false',
];

export function temporalAddress({ ports }: State): string {
  return `127.0.0.1:${ports.temporal}`;
}

export function uiUrl({ ports }: State): string {
  return `http://127.0.0.1:${ports.ui}`;
}

export async function prepareTemporal(home: string, state: State, context: InstallContext): Promise<Launch> {
  const file = await provideTemporal(home, context);
  const cwd = temporalFolder(home);
  mkdirSync(cwd, { recursive: true, mode: 0o700 });
  const env = {
    // Collecting garbage less often saves a tenth of its time.
    GOGC: '300',
    ...serverEnvironment(context.env),
    // The user's own profiles describe other servers.
    TEMPORAL_CONFIG_FILE: join(cwd, 'temporal.toml'),
    TEMPORAL_ENV_FILE: join(cwd, 'temporal.yaml'),
  };

  const { ports } = state;
  ports.temporal = await choosePort(ports.temporal, 7233);
  ports.ui = await choosePort(ports.ui, 8233);
  const args = [
    ['server', 'start-dev', '--ip', '127.0.0.1', '--port', `${ports.temporal}`, '--ui-port', `${ports.ui}`],
    // A relative name, since it becomes part of a URL.
    ['--db-filename', DATABASE, '--sqlite-pragma', 'journal_mode=WAL'],
    ...[STATUS_ATTRIBUTE, RUBRIC_ATTRIBUTE].map((name) => ['--search-attribute', `${name}=Keyword`]),
    ...DYNAMIC_CONFIG.map((value) => ['--dynamic-config-value', value]),
  ].flat();
  const target = ['--address', temporalAddress(state), '--namespace', NAMESPACE];
  const banner = new RegExp(`Server:\\s+\\S+:${ports.temporal}\\b`);

  return {
    command: { file, args, env, cwd },
    // Any server could answer on the port. Only this one, once it listens, prints to this log.
    isReady: ({ logged }) => banner.test(logged()),
    async finish() {
      const update = ['operator', 'namespace', 'update', ...target, '--retention', RETENTION];
      await runTool({ file, args: update, env, cwd }, { signal: context.signal });
    },
    advice: `Fix that and try again. COUNTERSIGN_TEMPORAL_CLI can name another program than ${file}.`,
  };
}
