import { relative } from 'node:path';
import { shellQuote } from '../../lib/common/text.js';
import { can, type Loop, type LoopSummary } from '../../lib/views/loop.js';
import { hintsFor } from '../../lib/views/wording.js';
import { type ActionName, commandFor } from '../../workflows/loop/actions.js';

function nearby(path: string): string {
  const near = relative('.', path);
  return shellQuote(near.startsWith('..') ? path : near || '.');
}

/** What a person would type next. */
export function nextCommands(loop: Loop): string[] {
  const on = (command: string, rest = ''): string => `countersign ${command} ${loop.id}${rest}`;
  const latest = (loop.pr && loop.story.findLast(({ status }) => status !== 'cancelled')?.id) || loop.id;
  if (loop.continuedBy)
    return [`countersign status ${latest === loop.id ? loop.continuedBy : latest}  # it goes on there`];
  if (loop.pr && loop.commit) return loop.hasWriter || loop.watch ? nextOnPullRequest(loop) : [on('report')];
  if (loop.branch) {
    const isLocal = loop.source.startsWith('/');
    const git = isLocal && nearby(loop.source) !== '.' ? `git -C ${nearby(loop.source)}` : 'git';
    const result = (loop.landed && loop.commit) || loop.branch;
    return [
      isLocal ? `${git} show ${result}` : `git fetch ${shellQuote(loop.source)} ${result}`,
      on('report'),
      ...(loop.landed ? [] : [on('land', '  # to merge it, with the checks run again')]),
      on('continue', ' --note "…"  # to ask for more'),
    ];
  }
  if (loop.output !== null) return [on('export', ' DIR')];
  if (loop.status === 'approved' || loop.status === 'overridden')
    return [on('report'), ...(loop.commit && loop.builtOn?.length ? [on('land')] : [])];
  if (loop.status === 'running' || loop.reason === 'limit') return [on('wait')];
  if (loop.status === 'escalated' && !loop.hasWriter)
    return [
      on('continue', '  # has a writer mend it'),
      ...(can(loop, 'dismiss') ? commandsFor(loop, 'dismiss') : []),
      on('log'),
    ];
  if (!loop.open && loop.status !== 'escalated') return loop.status === 'failed' ? [on('log')] : [];

  const actions = loop.actions.flatMap(({ name }) => commandsFor(loop, name));
  const isEscalated = loop.status === 'escalated';
  return [
    ...toRead(loop).map((command) => `countersign ${command}`),
    ...actions,
    ...(isEscalated && loop.split.length > 0 ? [on('split', ' > tasks.yaml')] : []),
    ...(isEscalated || loop.reason === 'base'
      ? hintsFor(loop).map(({ flag, why }) => on('continue', ` ${flag}  # ${why}`))
      : []),
  ];
}

/** The command that lands these loops, for each of their repositories. */
export function landAllFor(loops: LoopSummary[]): string[] {
  const ready = loops.filter(({ status, branch, landed, pr }) => status === 'approved' && branch && !landed && !pr);
  const places = new Set(ready.map(({ source }) => (source.startsWith('/') ? nearby(source) : shellQuote(source))));
  return [...places].map((place) => `land --all --update${place === '.' ? '' : ` --repo ${place}`}`);
}

function nextOnPullRequest({ id, watch, prProblem }: Loop): string[] {
  if (watch?.state === 'merged' || watch?.state === 'closed') return [];
  const more = `countersign continue ${id} --note "…"  # to ask for more`;
  if (watch?.state === 'open') return [more, `countersign cancel ${id}  # stops the watch`];
  if (prProblem !== null)
    return [`countersign pr ${id}  # tries again`, `countersign pr ${id} --refresh  # if its branch has moved`];
  return [more, `countersign pr ${id} --refresh  # once its branch or its target has moved`];
}

/** What to look at before acting. */
function toRead({ id, status, reason, rounds, round, resultRound }: Loop): string[] {
  const hasDraft = rounds.some(({ files }) => files.length > 0);
  if (reason === 'error' || reason === 'base') return [`log ${id}`];
  if (reason === 'evidence') return [`export ${id} DIR`];
  if (reason === 'ship' || reason === 'permission') return hasDraft ? [`diff ${id}`] : [];
  if (status !== 'escalated') return [];
  const leftBehind = reason === 'gave-up' && resultRound !== null && rounds.at(-1)?.gate === null;
  return [
    `${hasDraft ? 'diff' : 'log'} ${id}`,
    ...(leftBehind ? [`diff ${id} --round ${round}  # what the writer left`] : []),
  ];
}

function commandsFor(loop: Loop, name: ActionName): string[] {
  const { id, status, reason } = loop;
  const command = commandFor(name, id).replace('TEXT', name === 'answer' ? '"your answer"' : '"…"');
  switch (name) {
    case 'decide-edit':
      return ['diff', 'approve', 'reject'].map((act) => `countersign rubric ${act} ${nearby(loop.rubric.path ?? '')}`);
    case 'resume':
      return [`${command}  # has the writer go on`];
    case 'note':
      return [reason === 'base' ? `${command}  # if the task is to make them pass` : command];
    case 'dismiss':
      return [`${command}  # if a finding is wrong`];
    case 'retry-gate':
      return [`${command}  # if the gate failed by chance`];
    case 'continue':
      return [status === 'escalated' ? `${command}  # more rounds, with a hint` : command];
    // Where the loop asks for something else, these two are possible, and hardly what is wanted.
    case 'ship':
      return status === 'escalated' || reason === 'ship' || reason === 'evidence' ? [command] : [];
    case 'cancel':
      return reason === 'broken' || reason === 'base' || (reason === 'permission' && !loop.hasWriter) ? [command] : [];
    default:
      return [command];
  }
}
