import { IN_ADVANCE, isRubricAct } from '../../workflows/loop/signals.js';
import { firstLine, plural, short } from '../common/text.js';
import type { Loop, Round } from './loop.js';
import { fenced, folded, section, table, text } from './markdown.js';
import { checksTable, reviewLines, roundsTable, usd, whatStands } from './report-judges.js';
import { chainText, describeLoop, shortfall } from './wording.js';

/** What a report tells of a round's draft, beside what `Loop` has. */
export interface DraftFacts {
  /** `lines` is null for a binary file, and where the draft was pruned. */
  files: { path: string; lines: { added: number; removed: number } | null }[];
  /** By name, of the checks that are not hidden. */
  commands: Record<string, string>;
  /** The guarded paths that an owner allowed it to change. */
  allowed: string[];
  /** The globs that were opened to the writer. */
  opened: string[];
  /** The loops whose results lie below it on its branch. */
  below: Pick<Loop, 'id' | 'title' | 'status'>[];
}

/**
 * A report is public, so it is built from chosen fields. `detail`, the warnings and the split stay out: they may quote
 * the policy or a hidden check. The sections' bounds add up to what a push option can carry, which GitHub takes too.
 */
export function renderReport(loop: Loop, round: Round | undefined, facts: DraftFacts): string {
  const blocks = [
    `## ${text(loop.title)}`,
    `${outcome(loop)}${size(facts)}`,
    ...section('What changed', summary(round?.summary ?? null), 3000),
    ...section('Look at this', round ? toLookAt(round, facts) : [], 7000),
    ...taskAndFiles(loop, facts),
    ...section('Checks', round ? checksTable(loop, round, facts.commands) : [], 3000),
    ...details(loop, round),
  ];
  return `${blocks.join('\n\n')}\n`;
}

/** What the loops below a follow-up have brought to its pull request. */
export interface Earlier {
  /** Their writers' words, oldest first. */
  summaries: string[];
  cautions: string[];
}

/** The description of a pull request. It names the commit that it speaks of, so it stays true when others come. */
export function renderBody(loop: Loop, round: Round, facts: DraftFacts, earlier: Earlier): string {
  const [first = null, ...later] = [...earlier.summaries, ...(round.summary ? [round.summary] : [])];
  const since = later.map((one) => `- Since then: ${text(firstLine(one, 200))}`);
  const changed =
    first === null ? [text(loop.title)] : [...summary(first), ...(since.length > 0 ? ['', ...since] : [])];
  const blocks = [
    `${outcome(loop)}${size(facts)} This speaks of the commit ${loop.commit}, and of no later one.`,
    ...section('What changed', changed, 3000),
    ...section('Look at this', [...new Set([...toLookAt(round, facts), ...earlier.cautions])], 7000),
    ...section('Checks', checksTable(loop, round, facts.commands), 3000),
    ...folded('The whole report', [...taskAndFiles(loop, facts), ...details(loop, round)]),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function toLookAt(round: Round, facts: DraftFacts): string[] {
  return [...whatStands(round), ...facts.below.map(belowLine), ...cautions(round, facts)];
}

function taskAndFiles({ task, title }: Loop, { files }: DraftFacts): string[] {
  return [
    ...(task.trim() === title ? [] : ['### Task', fenced(task, 3000)]),
    ...section('Files', files.map(fileLine), 3000),
  ];
}

function details(loop: Loop, round: Round | undefined): string[] {
  const rounds = loop.rounds.filter(({ n }) => n <= (round?.n ?? 0) || round?.n === loop.resultRound);
  return [
    ...section('Tests that show the change', shown(round), 2000),
    ...section('Review', round ? reviewLines(round) : [], 8000),
    ...section('Not covered', gaps(loop, round), 3000),
    ...section('Who decided', decisions(loop), 2500),
    ...section('The story so far', story(loop), 2500),
    ...section('By round', roundsTable(loop, rounds), 3000),
    '### Record',
    table(record(loop, round)).join('\n'),
  ];
}

function outcome(loop: Loop): string {
  const result = loop.rounds.find(({ n }) => n === loop.resultRound);
  const except = result?.dismissed.length
    ? `, but for ${plural(result.dismissed.length, 'finding')} that an owner dismissed`
    : '';
  if (loop.status === 'approved')
    return `**Approved.** Every judge passed the draft of round ${loop.resultRound}${except}.`;
  if (loop.status === 'overridden' && result)
    return `**Overridden.** A person shipped the draft of round ${result.n}, although ${shortfall(result)}.`;
  if (loop.status === 'unchanged')
    return loop.rounds.length > 0
      ? '**Unchanged.** The reviewer agrees that the task is already done.'
      : '**Unchanged.** The base already passed, so no writer was called.';
  const goesOn = loop.continuedBy ? ` It goes on as ${text(loop.continuedBy)}.` : '';
  return `**${loop.hasWriter ? 'Not delivered' : 'Not approved'}.** Status: ${describeLoop(loop)}.${goesOn}`;
}

function size({ files }: DraftFacts): string {
  if (files.length === 0) return '';
  const counted = files.flatMap(({ lines }) => lines ?? []);
  const sum = (key: 'added' | 'removed'): number => counted.reduce((total, lines) => total + lines[key], 0);
  const lines = counted.length > 0 ? ` (+${sum('added')} −${sum('removed')})` : '';
  return ` It changes ${plural(files.length, 'file')}${lines}.`;
}

export function summary(words: string | null): string[] {
  if (!words) return [];
  const quoted = words.split('\n').map((line) => `> ${text(line, 800)}  `);
  return ["In the writer's own words, which no judge has seen:", '', ...quoted];
}

/** What no judge can vouch for, or a person has had to accept. */
export function cautions(
  { checks, dropped, doubts, dismissed, withdrawn }: Round,
  { allowed, opened }: Pick<DraftFacts, 'allowed' | 'opened'>,
): string[] {
  const retired = checks.flatMap((check) => check.retired ?? []);
  return [
    ...allowed.map((path) => `- **Guarded, and allowed by an owner:** ${text(path)}`),
    ...opened.map((glob) => `- **Opened to the writer:** ${text(glob)}`),
    ...dropped.map((path) => `- **Dropped, so not in the result:** ${text(path)}`),
    ...dismissed.map(
      ({ title, by, note }) => `- **Dismissed by ${text(by, 200)}:** ${text(title, 200)} (${text(note, 400)})`,
    ),
    ...withdrawn.map(
      ({ title, reason }) => `- **Withdrawn, although its proof fails:** ${text(title, 200)} (${text(reason, 400)})`,
    ),
    ...doubts.map((doubt) => `- **Left to a person:** ${text(doubt, 400)}`),
    ...retired.map(({ id, why }) => `- **Retired test:** ${text(id, 200)} (${text(why, 200)})`),
  ];
}

function belowLine({ id, title, status }: DraftFacts['below'][number]): string {
  const outcome = status === 'approved' ? status : `**${status}**`;
  return `- **Builds on work that this report does not cover:** ${text(title)} (${text(id)}, ${outcome})`;
}

function fileLine({ path, lines }: DraftFacts['files'][number]): string {
  return `- ${text(path)}${lines ? ` (+${lines.added} −${lines.removed})` : ''}`;
}

function shown(round: Round | undefined): string[] {
  const tests = (round?.shownBy ?? []).map((id) => `- ${text(id, 200)}`);
  return tests.length > 0 ? ["They fail on the base's source, and pass here.", '', ...tests] : [];
}

function gaps(loop: Loop, round: Round | undefined): string[] {
  const wasRetried = loop.acts.some(
    ({ kind, accepted, target }) => kind === 'retry' && accepted && target === round?.draft,
  );
  const all = [
    ...loop.notCovered.map((gap) => text(gap.replaceAll('`', '"'), 600)),
    ...(wasRetried ? ['This draft was judged more than once: a person retried it, and the last result counts.'] : []),
    ...(round && !round.judged ? ['Not every judge had spoken on this draft.'] : []),
    ...(loop.sandbox === 'none' ? ['Commands ran without a sandbox.'] : []),
    'Nothing was judged but what the rubric names.',
  ];
  return all.map((gap) => `- ${gap}`);
}

function decisions(loop: Loop): string[] {
  const { acts } = loop;
  const did = {
    ship: 'shipped',
    allow: 'allowed the guarded changes of',
    revise: 'sent back',
    retry: 'retried',
    dismiss: 'dismissed a finding',
    approve: 'approved',
    reject: 'rejected',
  };
  const accepted = acts.filter((act) => act.accepted);
  // The latest first, so that the act that settled the loop is never the one left out.
  return accepted.toReversed().map(({ kind, by, verified, target, note, at }) => {
    const noun = isRubricAct(kind) ? 'the rubric version' : 'the draft';
    // A note on an edit of the rubric may speak of its policy.
    const said = note && !isRubricAct(kind) ? `: ${text(note, 600)}` : '.';
    const what =
      target && /^[\da-f]+$/.test(target) ? ` ${noun} \`${short(target)}\`` : kind === 'revise' ? ' the work' : '';
    const when = `${at.slice(0, 16).replace('T', ' ')} UTC`;
    const deed = target === IN_ADVANCE ? 'allowed in advance any change to these paths' : `${did[kind]}${what}`;
    return `- ${text(by, 200)} (${verified ? 'signed' : 'unverified'}) ${deed}, ${when}${said}`;
  });
}

function story({ chain }: Loop): string[] {
  return chain.flatMap((link) => [
    `- ${text(link.id)}: ${text(chainText(link))}`,
    ...link.notes.map(({ by, note }) => `  - ${text(by, 200)} asked: ${text(note, 600)}`),
  ]);
}

function record(loop: Loop, round: Round | undefined): string[][] {
  const isOther = round && loop.resultRound !== null && round.n !== loop.resultRound;
  const rows: [string, string | null | undefined][] = [
    ['Loop', text(loop.id)],
    [
      'Draft',
      round && `\`${round.draft}\` (round ${round.n}${isOther ? `; the result is round ${loop.resultRound}` : ''})`,
    ],
    ['Rubric', `\`${round?.rubricVersion ?? loop.rubric.version}\``],
    ['Base', loop.base.commit && `\`${loop.base.commit}\``],
    ['Round 1', loop.from && text(loop.from)],
    ['Commit', isOther ? null : loop.commit && `\`${loop.commit}\`${loop.branch ? ` on ${text(loop.branch)}` : ''}`],
    ['Spend', `${usd(loop.costUsd)} (${plural(loop.round, 'round')}, budget ${usd(loop.budgetUsd)})`],
    ['Total spend', loop.continues && `${usd(loop.totalCostUsd)} (${plural(loop.chain.length, 'loop')})`],
  ];
  return rows.flatMap(([name, value]) => (value ? [[name, value]] : []));
}
