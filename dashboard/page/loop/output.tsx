import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { firstLine } from '../../../lib/common/text.js';
import type { LogEntry } from '../../../lib/views/log.js';
import { useResource } from '../api.js';
import { Empty, Loaded } from '../parts/states.js';
import { Fold } from '../parts/text.js';
import type { LoopView } from './view.js';

type Entry = Omit<LogEntry, 'round'>;

/** What commands printed and agents said in one round, in order. The latest is followed while it grows. */
export function Output({ loop, path, n, round }: LoopView): JSX.Element {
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
