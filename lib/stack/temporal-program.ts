import { join } from 'node:path';
import { ServiceError } from '../common/errors.js';
import { packagePath } from '../package.js';
import { condaSources, install, type InstallContext, runInstaller, type Source } from './install.js';
import { cacheFolder } from './settings.js';
import { isProgram, onPath } from './tools.js';

/** Pinned, since the dev server's file may not survive an upgrade. */
const VERSION = '1.7.0';
const ENTRY = `temporal-${VERSION}`;

export function findTemporal(env: NodeJS.ProcessEnv): string | null {
  const chosen = env.COUNTERSIGN_TEMPORAL_CLI;
  if (chosen) return (chosen.includes('/') ? [chosen] : onPath(chosen, env)).find(isProgram) ?? null;
  return [...onPath('temporal', env), join(cacheFolder(env), ENTRY, 'bin/temporal')].find(isProgram) ?? null;
}

export async function provideTemporal(context: InstallContext): Promise<string> {
  const found = findTemporal(context.env);
  if (found) return found;
  const chosen = context.env.COUNTERSIGN_TEMPORAL_CLI;
  if (chosen) {
    throw new ServiceError(
      `COUNTERSIGN_TEMPORAL_CLI is ${chosen}, which is not a program. Point it at \`temporal\`, or unset it.`,
    );
  }
  const downloader = packagePath('dist/lib/stack/temporal-download-main.js');
  const download: Source = {
    name: "Temporal's download site",
    install: (folder) => runInstaller(process.execPath, [downloader, VERSION, join(folder, 'bin')], context),
  };
  return install(
    {
      title: `Temporal CLI ${VERSION}`,
      entry: ENTRY,
      program: 'temporal',
      sources: [...condaSources([`temporalio-cli=${VERSION}`], context), download],
      advice: 'Install it (https://docs.temporal.io/cli), and put it on PATH or name it in COUNTERSIGN_TEMPORAL_CLI.',
    },
    context,
  );
}
