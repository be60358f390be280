import type { JSX } from 'preact';
import { type Round, summaryToShow } from '../../../lib/views/loop.js';
import { useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { Empty, Loaded } from '../parts/states.js';
import { Fold, Hash } from '../parts/text.js';
import { Evidence } from './evidence.js';
import { remarksOn } from './opinions.js';
import { Verdicts } from './verdicts.js';
import type { LoopView } from './view.js';

const TABS = { verdicts: 'Verdicts', diff: 'Diff', evidence: 'Evidence', output: 'Output' };
type Tab = keyof typeof TABS;

/** All about the round on the screen. */
export function RoundPanel({ view, tab, from }: { view: LoopView; tab?: string; from: number }): JSX.Element {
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
      <Content key={n} view={view} tab={shown} from={from > 0 && from < n ? from : 0} />
    </section>
  );
}

function Content({ view, tab, from }: { view: LoopView; tab: Tab; from: number }): JSX.Element {
  const { round } = view;
  if (round && tab === 'verdicts') return <Verdicts view={view} round={round} />;
  if (view.pruned)
    return (
      <Empty title="This loop was pruned">
        Its drafts, output and evidence are gone. Its verdicts, acts and spend stay.
      </Empty>
    );
  if (round && tab === 'diff') return <Changes view={view} round={round} from={from} />;
  return round && tab === 'evidence' ? <Evidence view={view} round={round} /> : <Output {...view} />;
}

function Changes({ view, round, from }: { view: LoopView; round: Round; from: number }): JSX.Element {
  // A rubric edit can give a round another draft. With the hash in the path, that is read afresh.
  const path = `/api${view.path}/rounds/${round.n}/diff?from=${from}&draft=${round.draft}`;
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
          <b>Changes to protected paths were dropped:</b> {round.dropped.join(', ')}
        </p>
      )}
      <Loaded resource={useResource<{ patch: string }>(path)}>
        {({ patch }) => <Diff patch={patch} remarks={remarksOn(round)} />}
      </Loaded>
    </div>
  );
}

function Output({ loop, path, n, round }: LoopView): JSX.Element {
  const live = loop.status === 'running';
  const resource = useResource<{ name: string; text: string }[]>(`/api${path}/rounds/${n}/log`, { live });
  const checks = round?.checks ?? (n === 0 ? loop.base.checks : []);
  return (
    <Loaded resource={resource}>
      {(entries) => (
        <div class="stack tight">
          {entries.length === 0 && <Empty title="Nothing has been logged for this round" />}
          {entries.map(({ name, text }) => {
            const failed = checks.some((check) => !check.passed && name === `check:${check.name}`);
            const summary = (
              <>
                <code>{name}</code>
                {failed && <span class="tag bad">failed</span>}
              </>
            );
            return (
              <Fold open={failed} summary={summary}>
                <pre tabIndex={0}>{text}</pre>
              </Fold>
            );
          })}
        </div>
      )}
    </Loaded>
  );
}
