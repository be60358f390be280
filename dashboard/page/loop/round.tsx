import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { firstLine, printable } from '../../../lib/common/text.js';
import { type LogEntry, type Round, summaryToShow } from '../../../lib/views/loop.js';
import { type Resource, TOKEN, useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { Empty, Fold, Hash, Loaded, WritersWords } from '../parts/text.js';
import { Item, remarksOn, Verdicts } from './verdicts.js';
import type { LoopView } from './view.js';

const TABS = { verdicts: 'Verdicts', diff: 'Diff', evidence: 'Evidence', output: 'Output' };
type Tab = keyof typeof TABS;

const HEADING_PX = 80;

interface Props {
  view: LoopView;
  tab?: string;
  /** The round that the diff is against. */
  from: number;
  /** The evidence to go to. */
  file?: string;
}

/** For a link that picks a round. In a narrow or low window the round is far below that link. */
export function revealRound(): void {
  requestAnimationFrame(() => {
    const panel = document.querySelector('.round');
    const top = panel?.getBoundingClientRect().top ?? 0;
    if (top < 0 || top > innerHeight - HEADING_PX) panel?.scrollIntoView();
  });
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
      <WritersWords what="summary" text={summary} />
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

/** Each file beside the verdicts that cite it. */
function Evidence({ view, round, wanted }: { view: LoopView; round: Round; wanted?: string }): JSX.Element {
  const target = useRef<HTMLElement>(null);
  // Also as each file above it loads, and pushes it down.
  const goToTarget = (): void => target.current?.scrollIntoView();
  useEffect(() => {
    target.current?.focus();
    goToTarget();
  }, [wanted]);

  // A retry captures the same draft again, under the same names.
  const capture = `${round.draft}-${view.loop.acts.filter(({ kind, accepted }) => kind === 'retry' && accepted).length}`;
  return (
    <div class="stack tight">
      {round.evidence.map(({ name, mediaType }) => {
        const src = `/api${view.path}/rounds/${round.n}/evidence?${new URLSearchParams({ name, capture, token: TOKEN })}`;
        const citing = round.items.filter(({ evidence }) => evidence.includes(name));
        return (
          <figure key={name} class="evidence card" tabIndex={-1} ref={name === wanted ? target : undefined}>
            <figcaption>
              <a href={src} target="_blank" rel="noreferrer">
                {name}
              </a>
            </figcaption>
            {mediaType.startsWith('image/') ? (
              <img src={src} alt={`The screenshot ${name}`} onLoad={goToTarget} />
            ) : (
              <div>
                <EvidenceText src={src} onLoad={goToTarget} />
              </div>
            )}
            <ul class="verdicts">
              {citing.map((item) => (
                <Item item={item} />
              ))}
              {citing.length === 0 && <li class="muted">No verdict cites this file.</li>}
            </ul>
          </figure>
        );
      })}
    </div>
  );
}

function EvidenceText({ src, onLoad }: { src: string; onLoad: () => void }): JSX.Element {
  const resource = useResource<string>(src, { read: printable });
  useEffect(onLoad, [resource.data]);
  return <Loaded resource={resource}>{(text) => <pre tabIndex={0}>{text}</pre>}</Loaded>;
}

type Entry = Omit<LogEntry, 'round'>;

/** What commands printed and agents said in one round, in order. The latest is followed while it grows. */
function Output({ loop, path, n, round }: LoopView): JSX.Element {
  const resource = useResource<Entry[]>(`/api${path}/rounds/${n}/log`, { live: loop.status === 'running' });
  const checks = round?.checks ?? (n === 0 ? loop.base.checks : []);
  const failedNames = checks
    .filter(({ passed }) => !passed)
    .map(({ name, failedHeldRun }) => `check:${name}${failedHeldRun ? " with the base's tests" : ''}`);
  return (
    <Loaded resource={resource}>
      {(entries) => (
        <div class="stack tight output">
          {entries.length === 0 && <Empty title="Nothing has been logged for this round" />}
          {entries.map((entry, i) => {
            const alike = entries.filter(({ name }) => name === entry.name);
            const hasFailed = failedNames.includes(entry.name) && entry === alike.at(-1);
            const isLive = loop.step?.round === n && i === entries.length - 1;
            const summary = (
              <>
                <span class="what">
                  <b>
                    {i + 1}. <code>{entry.name}</code>
                    {alike.length > 1 && `, ${alike.indexOf(entry) + 1} of ${alike.length}`}
                  </b>
                  <small>{lastLine(entry.text)}</small>
                </span>
                {hasFailed && <span class="tag bad">failed</span>}
                {isLive && <span class="tag">latest</span>}
              </>
            );
            return (
              <Fold key={i} open={hasFailed || isLive} summary={summary}>
                <OutputText text={entry.text} follows={isLive} />
              </Fold>
            );
          })}
        </div>
      )}
    </Loaded>
  );
}

/** That is where a runner sums up, and an agent has got to. */
function lastLine(text: string): string {
  return firstLine(text.split('\n').findLast((line) => /[\p{L}\d]/u.test(line) && !line.startsWith('## ')) ?? '', 200);
}

/** Keeps the end in view as it grows, until the reader scrolls up. */
function OutputText({ text, follows }: { text: string; follows: boolean }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (follows && isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text, follows]);
  const onScroll = ({
    currentTarget: { scrollHeight, scrollTop, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }): void => {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 20;
  };
  return (
    <pre ref={box} tabIndex={0} onScroll={onScroll}>
      {text}
    </pre>
  );
}
