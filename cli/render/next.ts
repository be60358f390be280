import { relative } from 'node:path';
import { shellQuote } from '../../lib/common/shell.js';
import { hintsFor } from '../../lib/views/hints.js';
import { asksQuestion, canResume, canRetryGate, canSendBack, type Loop } from '../../lib/views/loop.js';

function nearby(path: string): string {
  const near = relative('.', path);
  return shellQuote(near.startsWith('..') ? path : near || '.');
}

/** What a person would type next. */
export function nextCommands(loop: Loop): string[] {
  const on = (command: string, rest = ''): string => `countersign ${command} ${loop.id}${rest}`;
  const hasDraft = loop.rounds.some(({ files }) => files.length > 0);
  const ship = loop.open && loop.roundToShip !== null && loop.shipIt !== 'off' ? [on('ship')] : [];
  if (loop.continuedBy) return [`countersign status ${loop.continuedBy}  # it goes on there`];
  const sendBack = on(canSendBack(loop) ? 'revise' : 'continue', ' --note "…"');
  if (loop.branch) {
    const isLocal = loop.source.startsWith('/');
    const git = isLocal && nearby(loop.source) !== '.' ? `git -C ${nearby(loop.source)}` : 'git';
    return [
      isLocal ? `${git} show ${loop.branch}` : `git fetch ${shellQuote(loop.source)} ${loop.branch}`,
      on('report'),
      ...(loop.target?.result === 'landed' ? [] : [on('land', '  # to merge it, with the checks run again')]),
      on('continue', ' --note "…"  # to ask for more'),
    ];
  }
  if (loop.output !== null) return [on('export', ' DIR')];
  if (loop.status === 'approved' || loop.status === 'overridden') return [on('report')];
  if (loop.status === 'running' || loop.reason === 'limit') return [on('wait')];
  if (loop.reason === 'broken') return [on('cancel')];
  if (loop.status === 'escalated' && !loop.hasWriter) return [on('continue', '  # has a writer mend it'), on('log')];
  if (loop.status === 'escalated') {
    const leftBehind = loop.reason === 'gave-up' && loop.resultRound !== null && loop.rounds.at(-1)?.gate === null;
    return [
      hasDraft ? on('diff') : on('log'),
      ...(leftBehind ? [on('diff', ` --round ${loop.round}  # what the writer left`)] : []),
      ...(canResume(loop) ? [on('revise', ' --note "…"  # has the writer go on')] : []),
      ...(canRetryGate(loop) ? [on('retry', '  # if the gate failed by chance')] : []),
      on('continue', ' --note "…"  # more rounds, with a hint'),
      ...ship,
      ...(loop.split.length > 0 ? [on('split', ' > tasks.yaml')] : []),
      ...hintsFor(loop).map(({ flag, why }) => on('continue', ` ${flag}  # ${why}`)),
    ];
  }
  switch (loop.reason) {
    case 'ship':
      return [on('diff'), ...ship, sendBack];
    case 'permission':
      if (asksQuestion(loop)) return [...(hasDraft ? [on('diff')] : []), on('revise', ' --note "your answer"')];
      return [on('diff'), on('allow'), loop.hasWriter ? on('revise', ' --note "…"') : on('cancel')];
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
