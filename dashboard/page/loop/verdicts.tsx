import type { ComponentChildren, JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { formatDuration } from '../../../lib/common/text.js';
import { defectsOf, type Identified } from '../../../lib/judging/verdicts/defects.js';
import { disagreementText, namedVotes } from '../../../lib/judging/verdicts/panel.js';
import { placePrefix } from '../../../lib/judging/verdicts/place.js';
import { isProven, proofText } from '../../../lib/judging/verdicts/proven.js';
import type { Defect, Opinion } from '../../../lib/judging/verdicts/verdict.js';
import { asksQuestion, type Round } from '../../../lib/views/loop.js';
import { leftToPerson } from '../../../lib/views/rounds.js';
import { STATE_WORDS } from '../../../lib/views/wording.js';
import type { Remark } from '../parts/diff.js';
import { Mark } from '../parts/icon.js';
import { Empty, Fold, Prose } from '../parts/text.js';
import { type Look, RESULT_LOOKS } from '../words.js';
import { ButtonFor, type LoopView } from './view.js';

const TESTS_SHOWN = 50;
const NIT: Look = { tone: 'quiet', icon: 'dash', label: 'Nit' };

export function Verdicts({ view, round }: { view: LoopView; round: Round }): JSX.Element {
  const { checks, items, policy, findings, fixed } = round;
  if (round.n === view.loop.round && asksQuestion(view.loop))
    return (
      <Empty title="This round is not over">It is judged once the writer has your answer, and has finished.</Empty>
    );
  if (round.gate === null) return <Empty title="No judge has spoken yet" />;
  // A finding of a check, an item or a rule is shown by that one's own line.
  const others = findings.filter(({ kind }) => !['check', 'test', 'item', 'rule'].includes(kind));
  // Where every check has to pass, the score says nothing that the checks do not.
  const score =
    round.score === null || round.threshold === 100 ? '' : `, score ${round.score} of the ${round.threshold} needed`;
  return (
    <div class="stack">
      <Group
        title={`Gate: ${round.gate}${score}`}
        lines={checks.map((check) => (
          <Check {...check} />
        ))}
      />
      <Group
        title="Tests that show the change"
        lines={round.shownBy.slice(0, TESTS_SHOWN).map((id) => (
          <Line look={RESULT_LOOKS.PASS}>
            <code>{id}</code>
          </Line>
        ))}
      />
      <Group
        title="Reviewer"
        lines={items.map((item) => (
          <Item item={item} linkTo={(file) => view.link({ round: round.n, tab: 'evidence', file })} />
        ))}
      />
      <Group
        title={`Policy: ${policyWord(round)}${policy?.rating ? `, rated ${policy.rating} of 5` : ''}`}
        lines={(policy?.rules ?? []).map((rule) => (
          <Item item={rule} isRule />
        ))}
      />
      <Group
        title="Other findings"
        lines={others.map(({ blocking, text, state }) => (
          <Line look={blocking ? RESULT_LOOKS.FAIL : NIT}>
            <Prose text={text} /> {state !== 'new' && <span class="tag">{STATE_WORDS[state]}</span>}
          </Line>
        ))}
      />
      <Group
        title="Withdrawn, although their proofs fail"
        lines={round.withdrawn.map(({ title, reason }) => (
          <Line look={{ ...NIT, label: 'Withdrawn' }}>
            <b>{title}</b> <Prose text={reason} />
          </Line>
        ))}
      />
      <Group
        title="Fixed in this round"
        lines={fixed.map(({ text }) => (
          <Line look={{ ...RESULT_LOOKS.PASS, label: 'Fixed' }}>
            <span class="muted">{text}</span>
          </Line>
        ))}
      />
      {round.gate === 'failed' && round.doubts.length === 0 && (
        <p class="muted">A draft that fails the gate goes to no reviewer.</p>
      )}
    </div>
  );
}

function policyWord(round: Round): string {
  if (round.policy?.decision === 'reject') return 'rejected';
  return leftToPerson(round).length > 0 ? 'left to a person' : 'approved';
}

function Group({ title, lines }: { title: string; lines: JSX.Element[] }): JSX.Element | null {
  return lines.length === 0 ? null : (
    <div>
      <h3>{title}</h3>
      <ul class="verdicts card">{lines}</ul>
    </div>
  );
}

export function Line({ look, children }: { look: Look; children: ComponentChildren }): JSX.Element {
  return (
    <li>
      <Mark {...look} />
      <div>{children}</div>
    </li>
  );
}

function Check({
  name,
  passed,
  hidden,
  problem,
  metric,
  tests,
  failedTests,
  durationMs,
  flaky,
}: Round['checks'][number]): JSX.Element {
  const facts = [
    problem,
    passed && metric && `measured ${metric.value}`,
    tests && `${tests.passed} passed, ${tests.failed} failed, ${tests.skipped} skipped`,
    flaky && 'flaky: passed on a retry',
    formatDuration(durationMs),
  ];
  return (
    <Line look={RESULT_LOOKS[passed ? 'PASS' : 'FAIL']}>
      <b>{name}</b> {hidden && <span class="tag">hidden</span>}{' '}
      <small class="beside">{facts.filter(Boolean).join(' · ')}</small>
      {failedTests.map(({ id, message }) => (
        <p class="muted">
          <code>{id}</code> {message}
        </p>
      ))}
    </Line>
  );
}

/** `linkTo` leads to a file of the evidence that the verdict cites. */
export function Item({
  item,
  linkTo,
  isRule = false,
}: {
  item: Round['items'][number];
  isRule?: boolean;
  linkTo?: (file: string) => string;
}): JSX.Element {
  return (
    <Line look={RESULT_LOOKS[item.status]}>
      <b>
        {item.id}. <Prose text={item.text} />
      </b>{' '}
      {item.nit && <span class="tag">nit</span>}
      <Opinions item={item} isRule={isRule} />
      {linkTo && (
        <p class="links">
          {item.evidence.map((file) => (
            <a href={linkTo(file)}>{file}</a>
          ))}
        </p>
      )}
    </Line>
  );
}

/** What the reviewer has said of an item, or each reviewer of a panel. */
function Opinions({ item, isRule }: { item: Round['items'][number]; isRule: boolean }): JSX.Element {
  const opinions: (Opinion & { name?: string })[] = item.votes ? namedVotes(item.votes) : [item];
  return (
    <>
      {disagreementText(item) !== null && <span class="tag warn">the reviewers disagree</span>}
      {opinions.map(({ name, status, reason, withdrawn }) => (
        <>
          <p class="muted">
            {name && <b>{`${name}, ${status}${isRule || status !== 'FAIL' ? ': ' : ''}`}</b>}
            {(isRule || status !== 'FAIL') && <Prose text={reason} />}
          </p>
          {withdrawn !== undefined && (
            <p class="muted">
              Withdrawn, after its proof showed nothing: <Prose text={withdrawn} />
            </p>
          )}
        </>
      ))}
      {!isRule && defectsOf(item).map((defect) => <Found defect={defect} />)}
    </>
  );
}

export function Found({ defect, lead }: { defect: Identified; lead?: string }): JSX.Element {
  const { id, title, file = null, line = null, isEarlier, dismissed } = defect;
  const buttonFor = useContext(ButtonFor);
  const claims: (Defect & { name?: string })[] = defect.votes ? namedVotes(defect.votes) : [defect];
  return (
    <div>
      <div class="found">
        <p>
          <b>
            {lead ?? placePrefix({ file, line }, title ?? defect.reason)}
            {title && <Prose text={title} />}
          </b>{' '}
          {isEarlier && <span class="tag">still stands</span>} <small class="beside">{id}</small>
        </p>
        {!dismissed && buttonFor(id)}
      </div>
      {claims.map((claim) => (
        <>
          <p class="muted">
            {claim.name && <b>{claim.name}: </b>}
            <Prose text={claim.reason} />
          </p>
          <Proof {...claim} />
        </>
      ))}
      {dismissed && (
        <p class="muted">
          <span class="tag">dismissed</span> by {dismissed.by}: <Prose text={dismissed.note} />
        </p>
      )}
    </div>
  );
}

function Proof({ proof, proven, proofOutput }: Defect): JSX.Element | null {
  if (proof === undefined) return null;
  const summary = (
    <>
      <span>Proof{proven && `: exits ${proven.draft} on the draft${proven.base === 0 ? ', 0 on the base' : ''}`}</span>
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
  const ofItems = items.flatMap((item) =>
    defectsOf(item).flatMap((defect) => {
      const { file, line = null, dismissed } = defect;
      const content = <Found defect={defect} lead={`Item ${item.id}${item.nit ? ' (nit)' : ''}: `} />;
      return file ? [{ file, line, blocking: !item.nit && !dismissed, content }] : [];
    }),
  );
  return [...ofChecks, ...ofItems];
}
