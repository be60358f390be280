import type { JSX } from 'preact';
import { type Round, summaryToShow } from '../../../lib/views/loop.js';
import { type Resource, useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { Empty, Loaded } from '../parts/states.js';
import { Hash } from '../parts/text.js';
import { Evidence } from './evidence.js';
import { remarksOn } from './opinions.js';
import { Output } from './output.js';
import { Verdicts } from './verdicts.js';
import type { LoopView } from './view.js';

const TABS = { verdicts: 'Verdicts', diff: 'Diff', evidence: 'Evidence', output: 'Output' };
type Tab = keyof typeof TABS;

interface Props {
  view: LoopView;
  tab?: string;
  /** The round that the diff is against. */
  from: number;
  /** The evidence to go to. */
  file?: string;
}

/** All about the round on the screen. */
export function RoundPanel({ view, tab, from, file }: Props): JSX.Element {
  const { n, round, link } = view;
  const tabs: Tab[] = round
    ? ['diff', 'verdicts', ...(round.evidence.length > 0 ? ['evidence' as const] : []), 'output']
    : ['output'];
  const usual = round ? (round.passed && !view.pruned ? 'diff' : 'verdicts') : 'output';
  const summary = summaryToShow(view.loop, round);
  const shown = tabs.find((one) => one === tab) ?? usual;
  return (
    <section class="round" aria-label="The round on the screen">
      <header class="tabs">
        <h2>
          {n === 0 ? 'Base' : `Round ${n}`} {round && <Hash of={round.draft} />}
        </h2>
        <nav aria-label="Views of the round">
          {tabs.map((one) => (
            <a key={one} href={link({ tab: one })} aria-current={one === shown}>
              {TABS[one]}
            </a>
          ))}
        </nav>
      </header>
      {summary && (
        <p class="notice quiet detail">
          <b>The writer's summary, in its own words:</b> {summary}
        </p>
      )}
      <Content key={n} view={view} tab={shown} from={from > 0 && from < n ? from : 0} file={file} />
    </section>
  );
}

function Content({ view, tab, from, file }: Props): JSX.Element {
  const { round } = view;
  if (round && tab === 'verdicts') return <Verdicts view={view} round={round} />;
  if (view.pruned)
    return (
      <Empty title="This loop was pruned">
        Its drafts, output and evidence are gone. Its verdicts, acts and spend stay.
      </Empty>
    );
  if (round && tab === 'diff') return <Changes view={view} round={round} from={from} />;
  return round && tab === 'evidence' ? <Evidence view={view} round={round} wanted={file} /> : <Output {...view} />;
}

export function useDiff({ path }: LoopView, { n, draft }: Round, from = 0): Resource<{ patch: string }> {
  // A rubric edit can give a round another draft. With the hash in the path, that is read afresh.
  return useResource(`/api${path}/rounds/${n}/diff?from=${from}&draft=${draft}`);
}

function Changes({ view, round, from }: { view: LoopView; round: Round; from: number }): JSX.Element {
  return (
    <div class="stack tight">
      {round.n > 1 && (
        <nav class="filters" aria-label="Compare with">
          {Array.from({ length: round.n }, (_, n) => (
            <a href={view.link({ tab: 'diff', from: n || null })} aria-current={n === from}>
              {n === 0 ? 'Whole draft' : `Since round ${n}`}
            </a>
          ))}
        </nav>
      )}
      {round.dropped.length > 0 && (
        <p class="notice warn">
          <b>Changes to locked paths were dropped:</b> {round.dropped.join(', ')}
        </p>
      )}
      <Loaded resource={useDiff(view, round, from)}>
        {({ patch }) => <Diff patch={patch} remarks={remarksOn(round)} />}
      </Loaded>
    </div>
  );
}
