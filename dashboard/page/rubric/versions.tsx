import type { JSX } from 'preact';
import type { RubricVersion } from '../../../client/api.js';
import type { VersionDetail } from '../../../client/overview/views.js';
import { plural } from '../../../lib/common/text.js';
import { useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { Listed } from '../parts/listed.js';
import { LoopRows } from '../parts/loop-rows.js';
import { Loaded } from '../parts/states.js';
import { Ago, Fold, Hash } from '../parts/text.js';
import { count, type Tone } from '../words.js';

const TONES: Record<RubricVersion['state'], Tone> = {
  pending: 'warn',
  approved: 'quiet',
  rejected: 'bad',
  withdrawn: 'quiet',
};

/** Newest first. */
export function Versions({ history, path }: { history: RubricVersion[]; path: string }): JSX.Element {
  const present = history.findLast(({ state }) => state === 'approved');
  const folds = history.map((one, i) => {
    const { proposal, version, state, decidedBy, decidedAt, createdAt } = one;
    const summary = (
      <>
        <Hash of={version} />
        <span class="muted">
          {decidedBy ?? (i === 0 && 'first use')} <Ago at={decidedAt ?? createdAt} />
        </span>
        {one === present ? <span class="tag good">in force</span> : <span class={`tag ${TONES[state]}`}>{state}</span>}
      </>
    );
    return (
      <Fold key={proposal} summary={summary}>
        <Version path={`/api${path}/proposals/${proposal}?state=${state}`} isApproved={state === 'approved'} />
      </Fold>
    );
  });
  return <div class="stack tight versions">{folds.toReversed()}</div>;
}

function Version({ path, isApproved }: { path: string; isApproved: boolean }): JSX.Element {
  return (
    <div class="stack tight inside">
      <Loaded resource={useResource<VersionDetail>(path)}>
        {({ source, files, edit, note, loops, loopCount }) => (
          <>
            {note && <blockquote>{note}</blockquote>}
            {edit?.problem && <Listed tone="bad" title="The file could not be read." texts={[edit.problem]} />}
            {edit && !edit.problem && (
              <>
                <h3>
                  Against version <Hash of={edit.against} />
                </h3>
                <Listed tone="warn" texts={edit.loosens} />
                <Diff patch={edit.diff} />
              </>
            )}
            {source !== null && (
              <Fold summary={<span>Its whole text</span>} open={edit === null}>
                <pre tabIndex={0}>{source}</pre>
              </Fold>
            )}
            {files.map(({ name, text }) => (
              <Fold
                key={name}
                summary={
                  <span>
                    Its file <code>{name}</code>
                  </span>
                }
              >
                <pre tabIndex={0}>{text}</pre>
              </Fold>
            ))}
            {isApproved && <h3>It has judged {plural(loopCount, 'loop')}</h3>}
            {loops.length > 0 && <LoopRows loops={loops} />}
            {loopCount > loops.length && <p class="muted">And {count(loopCount - loops.length)} more.</p>}
          </>
        )}
      </Loaded>
    </div>
  );
}
