import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { printable } from '../../../lib/common/text.js';
import type { Round } from '../../../lib/views/loop.js';
import { TOKEN, useResource } from '../api.js';
import { Loaded } from '../parts/states.js';
import { Item } from './verdicts.js';
import type { LoopView } from './view.js';

/** Each file beside the verdicts that cite it. */
export function Evidence({ view, round, wanted }: { view: LoopView; round: Round; wanted?: string }): JSX.Element {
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
