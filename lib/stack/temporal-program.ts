import { constants, copyFileSync, existsSync, mkdirSync, renameSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ServiceError } from '../common/errors.js';
import { packagePath } from '../package.js';
import { serverEnvironment } from './environment.js';
import { readJson, readText, writeJson } from './files.js';
import { condaSources, install, type InstallContext, runInstaller, type Source } from './install.js';
import { logPath } from './logs.js';
import { cacheFolder } from './settings.js';
import { isProgram, onPath, runTool } from './tools.js';

/** Pinned, since the dev server's file may not survive an upgrade. */
const VERSION = '1.7.0';
const ENTRY = `temporal-${VERSION}`;
export const DATABASE = 'temporal.db';

const SERVER_VERSION = /\(Server (\d[\w.-]*)/;

export function temporalFolder(home: string): string {
  return join(home, 'temporal');
}

/** A `temporal` that can open this home's data, which only the version of the server that made it may do. */
export async function findTemporal(home: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  const needed = serverOfData(home);
  for (const program of temporalCandidates(home, env))
    if (needed === null || (await serverOfProgram(program, env)) === needed) return program;
  return null;
}

function temporalCandidates(home: string, env: NodeJS.ProcessEnv): string[] {
  const chosen = env.COUNTERSIGN_TEMPORAL_CLI;
  if (chosen) return [resolve(chosen)].filter(isProgram);
  const { program = '' } = recordOf(home) ?? {};
  return [program, ...onPath('temporal', env), cachedProgram(env), keptCopy(home)].filter(isProgram);
}

const cachedProgram = (env: NodeJS.ProcessEnv): string => join(cacheFolder(env), ENTRY, 'bin/temporal');
const keptCopy = (home: string): string => join(temporalFolder(home), 'temporal');
const recordPath = (home: string): string => join(temporalFolder(home), 'server.json');

function recordOf(home: string): { program: string; server: string } | null {
  return readJson(recordPath(home));
}

/** The version of the server that made the data, or null. A home of an earlier release has it only in its log. */
function serverOfData(home: string): string | null {
  if (!existsSync(join(temporalFolder(home), DATABASE))) return null;
  const log = logPath(home, 'temporal');
  return recordOf(home)?.server ?? SERVER_VERSION.exec(readText(`${log}.1`) + readText(log))?.[1] ?? null;
}

async function serverOfProgram(file: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  const output = await runTool({ file, args: ['--version'], env: serverEnvironment(env) }).catch(() => '');
  return SERVER_VERSION.exec(output)?.[1] ?? null;
}

/** Finds or installs the program, and ties the home to it. */
export async function provideTemporal(home: string, context: InstallContext): Promise<string> {
  const { env } = context;
  const needed = serverOfData(home);
  const [chosen] = env.COUNTERSIGN_TEMPORAL_CLI ? temporalCandidates(home, env) : [];
  const program = chosen ?? (await findTemporal(home, env)) ?? (await installTemporal(context));
  const server = await serverOfProgram(program, env);
  if (needed !== null && server !== needed) {
    throw new ServiceError(
      `The data in ${temporalFolder(home)} was made by Temporal's server ${needed}, and no other version can open it. ` +
        `${program} has ${server ?? 'none'}. Name a \`temporal\` with that server in COUNTERSIGN_TEMPORAL_CLI.`,
    );
  }
  if (server !== null) keep(home, { program, server }, env);
  return program;
}

/** Records which program opens this home's data, and keeps a copy of one that is not ours. */
function keep(home: string, record: { program: string; server: string }, env: NodeJS.ProcessEnv): void {
  const { program } = record;
  const copy = keptCopy(home);
  mkdirSync(temporalFolder(home), { recursive: true, mode: 0o700 });
  // A package manager removes the old version as it upgrades. Our own can be installed again.
  if (![cachedProgram(env), copy, recordOf(home)?.program].includes(program)) {
    copyFileSync(program, `${copy}.partial`, constants.COPYFILE_FICLONE);
    renameSync(`${copy}.partial`, copy);
  }
  writeJson(recordPath(home), record);
}

async function installTemporal(context: InstallContext): Promise<string> {
  const chosen = context.env.COUNTERSIGN_TEMPORAL_CLI;
  if (chosen) {
    throw new ServiceError(
      `COUNTERSIGN_TEMPORAL_CLI is ${chosen}, which is not a program. Set it to the path of \`temporal\`, or unset it.`,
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
