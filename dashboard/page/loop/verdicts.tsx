import type { ComponentChildren, JSX } from 'preact';
import { formatDuration } from '../../../lib/common/duration.js';
import type { Round } from '../../../lib/views/loop.js';
import { leftToPerson } from '../../../lib/views/obstacles.js';
import { STATE_WORDS } from '../../../lib/views/wording.js';
import { Mark } from '../parts/icon.js';
import { Empty } from '../parts/states.js';
import { Prose } from '../parts/text.js';
import { type Look, RESULT_LOOKS } from '../words.js';
import { Opinions } from './opinions.js';
import type { LoopView } from './view.js';

const TESTS_SHOWN = 50;
const NIT: Look = { tone: 'quiet', icon: 'dash', label: 'Nit' };

export function Verdicts({ view, round }: { view: LoopView; round: Round }): JSX.Element {
  const { checks, items, policy, findings, fixed } = round;
  if (round.gate === null) return <Empty title="No judge has spoken yet" />;
  // A finding of a check, an item or a rule is shown by that one's own line.
  const others = findings.filter(({ kind }) => !['check', 'test', 'item', 'rule'].includes(kind));
  const score = round.score === null ? '' : `, score ${round.score} against ${round.threshold}`;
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
          <Item item={rule} />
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
        title="Fixed in this round"
        lines={fixed.map(({ text }) => (
          <Line look={{ ...RESULT_LOOKS.PASS, label: 'Fixed' }}>
            <span class="muted">{text}</span>
          </Line>
        ))}
      />
      {round.gate === 'failed' && <p class="muted">A draft that fails the gate goes to no reviewer.</p>}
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

function Line({ look, children }: { look: Look; children: ComponentChildren }): JSX.Element {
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
}: {
  item: Round['items'][number];
  linkTo?: (file: string) => string;
}): JSX.Element {
  return (
    <Line look={RESULT_LOOKS[item.status]}>
      <b>
        {item.id}. <Prose text={item.text} />
      </b>{' '}
      {item.nit && <span class="tag">nit</span>}
      <Opinions item={item} />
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
