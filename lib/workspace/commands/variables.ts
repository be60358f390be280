// With the local stack, a loop has the variables of the shell that started it, and never those of another.
import type { StepName } from '../../../workflows/loop/decide.js';
import { AGENTS } from '../../agents/registry.js';
import { type Rubric, variablesListedIn } from '../../rubric/rubric.js';
import { type AgentSpec, type LoopSpec, type Rebinding, reviewersOf, type Variables } from '../../spec/spec.js';
import { BASIC, choosesTools, NOT_FOR_AGENTS, PACKAGE_MANAGERS, withToolchain } from './environment.js';
import { PROXY_VARIABLES } from './proxy.js';
import { hasSecretName } from './secrets.js';

/** A loop does not keep these, because they belong to the stack or to one process. */
const NOT_A_LOOPS =
  /^(COUNTERSIGN_(?!PRICES$|RECEIPT_KEY$|MODEL_SILENCE$)|TEMPORAL_|NODE_CHANNEL_|(TMPDIR|PWD|OLDPWD|SHLVL|_)$)/;

/** A loop takes these from its worker, where it has none of its own. */
const OF_MACHINE = /^(COUNTERSIGN_|XDG_|(TMPDIR|SSH_AUTH_SOCK)$)/;

/** These differ from one terminal or login to the next, and choose no account, so no loop waits for them. */
const OF_TERMINAL = [
  /^(_|TERM|COLOR|LC_|LANG|LS_|LESS|PAGER|PS\d|COLUMNS$|LINES$|MOTD|(MAN|INFO)PATH$|NODE$|EDITOR$|npm_config_userconfig$)/,
  /^(DISPLAY|WAYLAND|XAUTH|DBUS|WINDOW|DESKTOP|GNOME|KDE|GTK|QT_|GIO_|XPC|WSL|SYSTEMD|JOURNAL|INVOCATION|MEMORY_|Launch)/,
  /^(VTE|KONSOLE|TMUX|STY$|ZELLIJ|VSCODE|ITERM|KITTY|ALACRITTY|WEZTERM|GHOSTTY|WARP|WT_|P9K|STARSHIP|ATUIN|DIRENV|FNM_)/,
  /SESSION(?!_TOKEN)|(PID|TTY|SOCK|SOCKET|SSE_PORT|ENTRYPOINT)$/,
];

const ADDRESS = /(URL|URI|HOST|ENDPOINT|GATEWAY|SERVER|_BASE|^(CODEX_HOME|CLAUDE_CONFIG_DIR))$/;
const OF_FORGES = /^(GH_|GITHUB_(ENTERPRISE_)?TOKEN$|GIT_(SSH|CONFIG|SSL))/;

type Spec = Pick<LoopSpec, 'variables' | 'toolchain'>;

/**
 * The variables of a shell that a loop keeps by digest.
 * Those that choose tools are no secret, and are stored apart.
 */
export function ownVariables(ofShell: Variables): Variables {
  return Object.fromEntries(Object.entries(ofShell).filter(([name]) => !NOT_A_LOOPS.test(name) && !choosesTools(name)));
}

/** Builds a loop's environment from the `values` known for its digests. A loop with no variables gets the worker's. */
export function environmentOf(
  { variables, toolchain }: Spec,
  values: ReadonlyMap<string, string>,
  worker: NodeJS.ProcessEnv,
): NodeJS.ProcessEnv {
  if (!variables) return worker;
  const ofMachine = Object.entries(worker).filter(([name]) => BASIC.test(name) || OF_MACHINE.test(name));
  const own = Object.entries(variables).flatMap(([name, digest]) =>
    values.has(digest) ? [[name, values.get(digest)]] : [],
  );
  return withToolchain(Object.fromEntries([...ofMachine, ...own]), toolchain);
}

/** Whether git or `gh` may need a variable to reach a forge, or take another login without it. */
export function isForForge(name: string): boolean {
  return OF_FORGES.test(name) || PROXY_VARIABLES.includes(name);
}

/** Gives a test for whether a step needs a variable. Without `step`, it tests whether any step does. */
export function usedBy(spec: LoopSpec, rubric: Rubric, step?: StepName): (name: string) => boolean {
  const agents = agentsIn(spec, rubric, step);
  const runsCommands = step !== 'deliver';
  const delivers = step === undefined || step === 'deliver';
  const reachesForge = (spec.source.kind === 'repo' && spec.source.host === null) || (delivers && spec.pr === true);
  const listed = variablesListedIn(rubric);
  return (name) => {
    if (runsCommands && listed.includes(name)) return true;
    if (OF_TERMINAL.some((pattern) => pattern.test(name))) return false;
    if (runsCommands && rubric.setup !== null && PACKAGE_MANAGERS.test(name)) return true;
    if (reachesForge && isForForge(name)) return true;
    return name === 'COUNTERSIGN_RECEIPT_KEY' ? delivers : agents.some((agent) => isUsedBy(agent, name));
  };
}

/** The agents that a step calls. Without `step`, all the agents of the loop. */
export function agentsIn(spec: LoopSpec, rubric: Rubric, step?: StepName): AgentSpec[] {
  const isIn = (...steps: StepName[]): boolean => step === undefined || steps.includes(step);
  const writes = spec.contract.hasWriter && isIn('write', 'split');
  const reviews = (rubric.items.length > 0 || rubric.policy !== null) && isIn('review', 'policy', 'split');
  return [...(writes ? [spec.writer] : []), ...(reviews ? reviewersOf(spec, rubric) : [])];
}

/** Nobody knows which variables another program reads, so it needs all that it is given. */
function isUsedBy({ kind }: AgentSpec, name: string): boolean {
  if (name === 'COUNTERSIGN_PRICES') return kind !== 'command';
  const variables = kind === 'command' ? null : AGENTS[kind].variables;
  return variables ? variables.test(name) || PROXY_VARIABLES.includes(name) : !NOT_FOR_AGENTS.test(name);
}

/**
 * Gives a loop the variables of another shell. Where that shell says nothing of a login, or of a variable that a check
 * lists, the loop keeps its own. `emptied` are set to nothing in that shell, which drops them.
 */
export function rebind(spec: LoopSpec, rubric: Rubric, ofShell: Variables, emptied: string[] = []): Rebinding {
  const old = spec.variables ?? {};
  const listed = variablesListedIn(rubric);
  const loginOf = loginsAmong(Object.keys({ ...old, ...ofShell }), agentsIn(spec, rubric), listed);
  const mentioned = [...Object.keys(ofShell), ...emptied];

  // A login is replaced whole, as soon as the shell names one of its keys or changes any of its variables.
  const replacing = mentioned.filter((name) => hasSecretName(name) || ofShell[name] !== old[name]);
  const replacedLogins = new Set(replacing.map(loginOf));
  const oldLogins = new Set(Object.keys(old).filter(hasSecretName).map(loginOf));
  const isOfKeptLogin = (name: string): boolean => oldLogins.has(loginOf(name)) && !replacedLogins.has(loginOf(name));
  const kept = Object.entries(old).filter(
    ([name]) => !mentioned.includes(name) && (isOfKeptLogin(name) || listed.includes(name)),
  );

  const variables = { ...ofShell, ...Object.fromEntries(kept) };
  const differing = Object.keys({ ...old, ...variables }).filter((name) => old[name] !== variables[name]);
  return { variables, changed: differing.filter(usedBy(spec, rubric)).toSorted() };
}

/**
 * Gives a function that names the login to which a variable belongs. A login is a key and the variables that share its
 * prefix, such as `NPM_*`. An agent may send any of its keys to any of its addresses, so all of those are one login.
 */
function loginsAmong(names: string[], agents: AgentSpec[], listed: string[]): (name: string) => string {
  const prefixesOfKeys = new Set(names.filter(hasSecretName).map(prefixOf));
  return (name) => {
    const isKeyOrAddress = prefixesOfKeys.has(prefixOf(name)) || ADDRESS.test(name);
    const isForAgents = !listed.includes(name) && agents.some((agent) => isUsedBy(agent, name));
    return isKeyOrAddress && isForAgents ? 'agents' : prefixOf(name);
  };
}

function prefixOf(name: string): string {
  return name.split('_')[0] ?? name;
}
