import { AGENT_KINDS, AGENTS, missingCredential } from '../lib/agents/registry.js';
import { InputError, messageOf } from '../lib/common/errors.js';
import { gitVersion, isOlder, OLDEST_GIT, withGitVariables } from '../lib/workspace/git/git.js';
import { findSandbox } from '../lib/workspace/sandbox/find.js';
import { onPath } from '../stack/install.js';
import { findPrograms } from '../stack/programs.js';
import { peekStack, type Stack } from '../stack/stack.js';
import type { Diagnosis, DoctorOptions, DoctorReport } from './api.js';
import type { Connection } from './connection.js';
import { hasWorker } from './stack.js';

/** It starts and installs nothing, and calls a model only with `live`. */
export async function doctor(connection: Connection, options: DoctorOptions): Promise<DoctorReport> {
  const { live, writer, reviewer, writerEffort, reviewerEffort } = options;
  const agents = { writer, reviewer, writerEffort, reviewerEffort };
  if (!live && Object.values(agents).some((value) => value !== undefined)) {
    throw new InputError('Agents and efforts are tried only by a live request. Add --live, or leave them out.');
  }
  const roles = live ? await (await import('./doctor-live.js')).tryRoles(agents, connection.settings.env) : [];
  const checks = [...(await checkMachine(connection)), ...roles];
  return { ok: checks.every(({ state }) => state !== 'missing'), checks };
}

async function checkMachine(connection: Connection): Promise<Diagnosis[]> {
  const { settings } = connection;
  const locate = (program: string): string | null => onPath(program, settings.env)[0] ?? null;
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const isNodeRecent = major > 20 || (major === 20 && minor >= 19);
  const stack = await peekStack(settings);
  const { sandbox, problem } = await findSandbox(settings.env, { mayFetch: false });
  const rows = [
    row(
      'node',
      isNodeRecent && process.version,
      'missing',
      `Node 20.19 or later is needed; this is ${process.version}.`,
    ),
    await checkGit(locate('git'), settings.env),
    row('bash', locate('bash'), 'missing', 'Install bash, which runs every check.'),
    row(
      'sandbox',
      sandbox && `${sandbox.kind} works`,
      'limited',
      `Without one, a loop needs --sandbox off. ${problem}`,
    ),
    row('ssh-keygen', locate('ssh-keygen'), 'limited', 'Install OpenSSH to sign and verify acts and receipts.'),
    ...agentPrograms(settings.env),
  ];
  if (settings.temporal) return [...rows, ...(await checkOutsideStack(connection, stack))];

  const programs = await findPrograms(settings);
  const later = 'Not found. It is installed into your cache at the first start, which needs the network.';
  return [
    ...rows,
    ...agentKeys(settings.env),
    row('temporal', programs.temporal, 'limited', later),
    row('postgres', settings.databaseUrl ? 'COUNTERSIGN_DATABASE_URL' : programs.postgres, 'limited', later),
    await checkLocalStack(connection, stack),
  ];
}

function row(name: string, found: string | null | false, state: Diagnosis['state'], advice: string): Diagnosis {
  return found ? { name, state: 'ok', detail: found } : { name, state, detail: advice };
}

async function checkGit(path: string | null, env: NodeJS.ProcessEnv): Promise<Diagnosis> {
  const version = path && (await withGitVariables(env, gitVersion).catch(() => null));
  const advice = `Install git ${OLDEST_GIT.merging} or later.`;
  if (!version) return row('git', null, 'missing', path ? `${path} does not run. ${advice}` : advice);
  if (isOlder(version, OLDEST_GIT.loops)) return row('git', null, 'missing', `${path} is ${version}. ${advice}`);
  const found = !isOlder(version, OLDEST_GIT.merging) && `${path} (${version})`;
  return row('git', found, 'limited', `${path} is ${version}, which cannot merge for \`land\` or a plan. ${advice}`);
}

function agentPrograms(env: NodeJS.ProcessEnv): Diagnosis[] {
  return AGENT_KINDS.flatMap((kind) => {
    const { program } = AGENTS[kind];
    if (!program) return [];
    const path = onPath(program.command, env)[0] ?? null;
    return row(kind, path, 'limited', `Not installed. Only \`${kind}\` agents need it.`);
  });
}

function agentKeys(env: NodeJS.ProcessEnv): Diagnosis[] {
  return AGENT_KINDS.filter((kind) => AGENTS[kind].credentials.length > 0).map((kind) => {
    const missing = missingCredential(kind, env);
    return row('api key', !missing && 'set', 'limited', `Set ${missing} for \`${kind}\` agents. The demos need none.`);
  });
}

async function checkLocalStack({ settings }: Connection, stack: Stack | null): Promise<Diagnosis> {
  const unreachable = stack && (await unreachableServers(stack));
  if (unreachable)
    return { name: 'stack', state: 'missing', detail: `${unreachable} Run \`countersign down\`, then \`up\`.` };
  return {
    name: 'stack',
    state: 'ok',
    detail: `${stack ? 'running' : 'not running'}, with its home at ${settings.home}`,
  };
}

/** Loaded late, since the servers' clients take long to load. */
async function unreachableServers(stack: Stack): Promise<string | null> {
  return (await import('./doctor-servers.js')).pingServers(stack);
}

async function checkOutsideStack(connection: Connection, stack: Stack | null): Promise<Diagnosis[]> {
  const unreachable = stack && (await unreachableServers(stack));
  if (unreachable) return [{ name: 'stack', state: 'missing', detail: unreachable }];
  try {
    await connection.temporal();
    const worker = await hasWorker(connection);
    const detail = `${worker ? 'one' : 'none'} polls the task queue "${connection.settings.taskQueue}"`;
    return [
      { name: 'stack', state: 'ok', detail: 'Temporal and Postgres answer' },
      { name: 'worker', state: worker ? 'ok' : 'limited', detail },
    ];
  } catch (error) {
    return [{ name: 'stack', state: 'missing', detail: messageOf(error) }];
  }
}
