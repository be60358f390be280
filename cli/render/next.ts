import { relative } from 'node:path';
import { shellQuote } from '../../lib/common/shell.js';
import { hintsFor } from '../../lib/views/hints.js';
import { asksQuestion, canResume, canRetryGate, type Loop } from '../../lib/views/loop.js';

function nearby(path: string): string {
  const near = relative('.', path);
  return shellQuote(near.startsWith('..') ? path : near || '.');
}

/** What a person would type next. */
export function nextCommands(loop: Loop): string[] {
  const on = (command: string, rest = ''): string => `countersign ${command} ${loop.id}${rest}`;
  const hasDraft = loop.rounds.some(({ files }) => files.length > 0);
  const ship = loop.open && loop.roundToShip !== null && loop.shipIt !== 'off' ? [on('ship')] : [];
  if (loop.branch) {
    const isLocal = loop.source.startsWith('/');
    const git = isLocal && nearby(loop.source) !== '.' ? `git -C ${nearby(loop.source)}` : 'git';
    return [
      isLocal ? `${git} show ${loop.branch}` : `git fetch ${shellQuote(loop.source)} ${loop.branch}`,
      on('report'),
    ];
  }
  if (loop.output !== null) return [on('export', ' DIR')];
  if (loop.status === 'running' || loop.reason === 'limit') return [on('wait')];
  if (loop.reason === 'broken') return [on('cancel')];
  if (loop.status === 'escalated') {
    const leftBehind = loop.reason === 'gave-up' && loop.resultRound !== null && loop.rounds.at(-1)?.gate === null;
    return [
      hasDraft ? on('diff') : on('log'),
      ...(leftBehind ? [on('diff', ` --round ${loop.round}  # what the writer left`)] : []),
      ...(canResume(loop) ? [on('revise', ' --note "…"  # has the writer go on')] : []),
      ...(canRetryGate(loop) ? [on('retry', '  # if the gate failed by chance')] : []),
      ...ship,
      ...(loop.split.length > 0 ? [on('split', ' > tasks.yaml')] : []),
      ...hintsFor(loop).map(({ flag, why }) => `countersign run … ${flag}  # ${why}`),
    ];
  }
  switch (loop.reason) {
    case 'ship':
      return [on('diff'), ...ship, ...(loop.round < loop.maxRounds ? [on('revise', ' --note "…"')] : [])];
    case 'permission':
      if (asksQuestion(loop)) return [...(hasDraft ? [on('diff')] : []), on('revise', ' --note "your answer"')];
      return [on('diff'), on('allow'), on('revise', ' --note "…"')];
    case 'rubric':
      return ['diff', 'approve', 'reject'].map((act) => `countersign rubric ${act} ${nearby(loop.rubric.path ?? '')}`);
    case 'evidence':
      return [on('export', ' DIR'), on('retry'), ...ship];
    case 'error':
      return [on('log'), on('retry')];
    default:
      return loop.status === 'failed' ? [on('log')] : [];
  }
}
