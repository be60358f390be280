import { posix } from 'node:path';
import { type PathRules, subjectOf, type WriteRequest } from '../lib/agents/agent.js';
import type { Testbed } from '../lib/gate/testbed.js';
import { revisionNotes } from '../lib/ledger/acts.js';
import { ignoredIn } from '../lib/ledger/drafts.js';
import { permissionsOf, type StoredRequest } from '../lib/ledger/requests.js';
import { negative, positive } from '../lib/paths/globs.js';
import { findingsOf } from '../lib/verdicts/findings.js';
import { type JudgedDraft, openFindings, regressionOf } from '../lib/views/rounds.js';
import type { Attempt } from './attempt.js';

/** All that the writer learns. Of findings it gets `forWriter` alone, which holds nothing hidden. */
export async function writeRequestOf(
  { loop, round, rubric, services: { ledger } }: Attempt,
  testbed: Testbed,
  earlier: JudgedDraft[],
  requests: StoredRequest[],
): Promise<WriteRequest> {
  const [before, last] = [earlier.at(-2), earlier.at(-1)];
  const findings = round === 1 ? findingsOf(last?.verdicts ?? {}) : openFindings(earlier.slice(1));
  const told = new Map(
    findings.flatMap(({ forWriter, blocking }) => (forWriter === null ? [] : [[forWriter, blocking] as const])),
  );
  const refusal = requests.findLast((request) => request.round === round && request.answer === 'refused');
  const { whyNotAsk } = permissionsOf(loop.spec, requests);
  return {
    ...subjectOf(loop.spec.task, loop.spec.source),
    round,
    maxRounds: loop.spec.maxRounds,
    rubricBody: rubric.items.length > 0 ? rubric.body : '',
    checks: rubric.checks.filter(({ hidden }) => !hidden).map(({ name, run }) => ({ name, run })),
    schema: rubric.schema?.text ?? null,
    findings: [...told].map(([text, blocking]) => ({ text, blocking })),
    regression: last ? regressionOf(before, last) : null,
    changedFiles: (last?.changes ?? []).filter(({ fromSetup }) => !fromSetup).map(({ path }) => path),
    dropped: [...(last?.dropped ?? []).slice(0, 50), ...(await ignoredIn(ledger, loop.id, round - 1))],
    note: (await revisionNotes(ledger, loop.id)).join('\n\n') || null,
    refused: refusal?.guarded.map(({ path }) => path),
    paths: loop.rules >= 2 ? pathRulesOf(testbed, whyNotAsk === null) : undefined,
    allowFailing: loop.spec.allowFailing,
    refusal(path) {
      const kind = testbed.paths.kindOf(path);
      if (kind.kind === 'guarded' && whyNotAsk !== null) return `${kind.reason}, and ${whyNotAsk}`;
      return kind.kind === 'locked' ? kind.reason : null;
    },
  };
}

function pathRulesOf({ base, rubric, spec, paths, confinement }: Testbed, canAsk: boolean): PathRules {
  const nearTop = [...base.files.keys()].filter((path) => ['.', confinement.dir].includes(posix.dirname(path)));
  return {
    locked: positive(rubric.protect),
    writable: rubric.writable,
    opened: [...spec.unprotect, ...negative(rubric.protect)],
    guarded: nearTop.filter((path) => paths.isReadOnly(path) && paths.kindOf(path).kind === 'guarded'),
    canAsk,
  };
}
