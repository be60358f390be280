import type { JSX } from 'preact';
import { plural } from '../../../lib/common/text.js';
import type { Loop, Round } from '../../../lib/views/loop.js';
import { formatUsd } from '../../../lib/views/wording.js';
import { Mark } from '../parts/icon.js';
import { Section } from '../parts/text.js';
import { headline, type Look, RESULT_LOOKS, STATUS_LOOKS } from '../words.js';
import type { LoopView } from './view.js';

export function Timeline({ loop, n: shown, link, failedAttempts }: LoopView): JSX.Element {
  return (
    <Section title="Rounds">
      <ol class="timeline">
        {Array.from({ length: loop.round + 1 }, (_, n) => {
          const round = loop.rounds.find((one) => one.n === n);
          const look = roundLook(loop, n, round);
          const failures = failedAttempts.filter((attempt) => attempt.round === n).length;
          const facts = [...(round ? factsOf(round) : []), failures > 0 && plural(failures, 'failed attempt')];
          return (
            <li>
              <a href={link({ round: n, from: null })} aria-current={n === shown} data-row>
                <span aria-hidden="true">
                  <Mark {...look} />
                </span>
                <span>
                  <b>{n === 0 ? 'Base' : `Round ${n}`}</b> {round?.regressed && <span class="tag bad">regressed</span>}{' '}
                  {n === loop.resultRound && <span class="tag">{loop.status === 'escalated' ? 'best' : 'result'}</span>}
                  <small>{[look.label, ...facts].filter(Boolean).join(' · ')}</small>
                </span>
                <small>{round?.costUsd ? (round.costUsd < 0.005 ? '< $0.01' : formatUsd(round.costUsd)) : ''}</small>
              </a>
            </li>
          );
        })}
      </ol>
    </Section>
  );
}

function roundLook(loop: Loop, n: number, round: Round | undefined): Look {
  const quiet = (label: string): Look => ({ tone: 'quiet', icon: 'dash', label });
  if (loop.status === 'running' && loop.step?.round === n) return { ...STATUS_LOOKS.running, label: headline(loop) };
  if (n === 0) return quiet(loop.base.score === null ? 'Before any work' : `Score ${loop.base.score} before any work`);
  if (!round) return quiet('No draft');
  if (round.sentBack.length > 0) return { ...RESULT_LOOKS.FAIL, label: 'Sent back' };
  if (round.passed) return { ...RESULT_LOOKS.PASS, label: 'Passed' };
  if (round.gate === 'failed') return { ...RESULT_LOOKS.FAIL, label: 'Gate failed' };
  if (round.findings.some(({ blocking }) => blocking)) return { ...RESULT_LOOKS.FAIL, label: 'Not passed' };
  return round.judged ? RESULT_LOOKS.BLOCKED : quiet('Not fully judged');
}

function factsOf({ findings, fixed }: Round): (string | false)[] {
  const blocking = findings.filter((finding) => finding.blocking).length;
  return [blocking > 0 && `${blocking} blocking`, fixed.length > 0 && `${fixed.length} fixed`];
}
