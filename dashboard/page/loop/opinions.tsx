import type { JSX } from 'preact';
import { placedReason } from '../../../lib/verdicts/findings.js';
import { disagreementText, namedVotes } from '../../../lib/verdicts/panel.js';
import { isProven, proofText } from '../../../lib/verdicts/proof.js';
import type { ItemVerdict, Opinion } from '../../../lib/verdicts/verdict.js';
import type { Round } from '../../../lib/views/loop.js';
import type { Remark } from '../parts/diff.js';
import { Fold, Prose } from '../parts/text.js';

/** What the reviewer has said of an item, or each reviewer of a panel. */
export function Opinions({ item }: { item: ItemVerdict }): JSX.Element {
  if (!item.votes) return <Said opinion={item} />;
  return (
    <>
      {disagreementText(item) !== null && <span class="tag warn">the reviewers disagree</span>}
      {namedVotes(item.votes).map((vote) => (
        <Said opinion={vote} lead={`${vote.name}, ${vote.status}: `} />
      ))}
    </>
  );
}

function Said({ opinion, lead }: { opinion: Opinion; lead?: string }): JSX.Element {
  const { withdrawn } = opinion;
  return (
    <>
      <p class="muted">
        {lead && <b>{lead}</b>}
        <Prose text={placedReason(opinion)} />
      </p>
      {withdrawn !== undefined && (
        <p class="muted">
          Withdrawn, after its proof showed nothing: <Prose text={withdrawn} />
        </p>
      )}
      <Proof {...opinion} />
    </>
  );
}

function Proof({ proof, proven, proofOutput }: Opinion): JSX.Element | null {
  if (proof === undefined) return null;
  const summary = (
    <>
      <span>Proof{proven && `: exits ${proven.draft} on the draft, ${proven.base} on the base`}</span>
      <span class={isProven({ proven }) ? 'tag bad' : 'tag'}>{proofText({ proven }) ?? 'not run'}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <pre tabIndex={0}>{[`$ ${proof.trimEnd()}`, proofOutput].filter(Boolean).join('\n\n')}</pre>
    </Fold>
  );
}

/** The findings of a round that have a place, for its diff. */
export function remarksOn({ findings, items }: Round): Remark[] {
  const ofChecks = findings.flatMap(({ kind, file, line, blocking, text }) =>
    kind !== 'item' && file !== null ? [{ file, line, blocking, content: <Prose text={text} /> }] : [],
  );
  const ofItems = items.flatMap((item) => {
    const opinions: (Opinion & { name?: string })[] = item.votes ? namedVotes(item.votes) : [item];
    return opinions.flatMap((opinion) => {
      const { status, file, line = null, name } = opinion;
      if (status !== 'FAIL' || !file) return [];
      const lead = `Item ${item.id}${item.nit ? ' (nit)' : ''}${name ? `, ${name}` : ''}: `;
      return [{ file, line, blocking: !item.nit, content: <Said opinion={{ ...opinion, file: null }} lead={lead} /> }];
    });
  });
  return [...ofChecks, ...ofItems];
}
