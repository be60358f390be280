import * as z from 'zod';
import { StepError } from '../common/errors.js';
import { hashOf } from '../common/hash.js';
import { LIMITS } from '../common/limits.js';
import { clip, formatDuration } from '../common/text.js';
import { parseJsonAnswer } from '../judging/json-answer.js';
import type { Answer, ItemVerdict } from '../judging/verdicts/verdict.js';
import type { CommandResult } from '../workspace/sandbox/command.js';
import type { Agent, ReviewRequest, Session, Subject, WriteResult } from './agent.js';
import { readPlan, readVerdict } from './answers.js';
import { keepingEdits, LiveOutput } from './monitor.js';
import { unpricedCall } from './prices.js';
import { planPrompt } from './prompts/planning.js';
import { asText, type Prompt } from './prompts/prompt.js';
import { reviewPrompt } from './prompts/review.js';
import { withWorkUnderWay, type WriterAbilities, writerPrompt } from './prompts/writer.js';

const EXIT_LIMIT = 75;
const EXIT_GIVE_UP = 76;
const EXIT_ASK = 77;
const WITH_EXIT_CODES: WriterAbilities = {
  hasOurTools: false,
  ask: `print the question and exit with status ${EXIT_ASK}; if you cannot set the exit status, take the likeliest reading`,
  giveUp: `print the reason and exit with status ${EXIT_GIVE_UP}; if you cannot set the exit status, change nothing and say why`,
};

type Role = 'writer' | 'reviewer' | 'policy' | 'planner';

/** Any program that reads a prompt on standard input. docs/agents.md has the protocol. */
export function commandAgent(shell: string): Agent {
  async function run(prompt: Prompt, env: Record<string, string>, session: Session): Promise<CommandResult> {
    const { journal } = session;
    const input = asText(prompt);
    await journal.beforeCall();
    await journal.log(`## Prompt\n\n${input}`);
    const output = new LiveOutput(journal);
    // More than an answer may have, so that one which was cut is refused for its size.
    const stdoutBytes = env.COUNTERSIGN_ROLE === 'writer' ? undefined : 2 * LIMITS.answerBytes;
    const result = await session
      .run({ shell, input, env, stdoutBytes, onAnyLine: output.add })
      .finally(() => output.close().then(() => journal.save({ call: unpricedCall('command') })));
    await journal.log(`## Ended (${result.timedOut ? 'timed out' : exitOf(result)})`);
    return result;
  }

  return {
    account: hashOf('command', shell),

    async write(request, session) {
      const prompt = withWorkUnderWay(
        writerPrompt(request, WITH_EXIT_CODES),
        await request.workspaceTools.editedPaths(),
      );
      const env = variables('writer', request, session);
      return keepingEdits(session.journal, async () => endingOf(await run(prompt, env, session), session));
    },

    async review(request, session) {
      const env = variables(request.role, request, session);
      if (request.role === 'reviewer' && request.evidence.length > 0) env.COUNTERSIGN_EVIDENCE = request.evidenceDir;
      // A command cannot call our `run` tool, and has a shell of its own.
      const result = await run(reviewPrompt({ ...request, run: undefined }), env, session);
      if (result.timedOut || result.exitCode !== 0) throw failure(request.role, result, session);
      try {
        return readVerdict(result.stdout, request);
      } catch (error) {
        const instead = request.earlier && answerOnRubric(result.stdout, request.earlier);
        if (instead) return instead;
        throw error;
      }
    },

    async plan(request, session) {
      const result = await run(planPrompt(request), variables('planner', request, session), session);
      if (result.timedOut || result.exitCode !== 0) throw failure('planner', result, session);
      return readPlan(result.stdout);
    },
  };
}

const ON_RUBRIC = z.object({ items: z.array(z.object({ id: z.coerce.string(), status: z.string() })).min(1) });

/** A command may answer the rubric's items whatever it is asked. Null for any other answer. */
function answerOnRubric(text: string, { findings }: NonNullable<ReviewRequest['earlier']>): Answer | null {
  if (findings.some(({ id }) => text.includes(id))) return null;
  try {
    const { value, isLastWord } = parseJsonAnswer(text, ON_RUBRIC);
    if (!isLastWord && value.items.every(({ status }) => /^pass$/i.test(status))) return null;
    const items = value.items.map(({ id, status }): ItemVerdict => {
      return { id, status: /^pass$/i.test(status) ? 'PASS' : 'FAIL', reason: '', evidence: [] };
    });
    return { items, nits: [], rating: null };
  } catch {
    return null;
  }
}

function endingOf(result: CommandResult, session: Session): WriteResult {
  if (result.timedOut) return { ending: 'timeout' };
  if (result.exitCode === 0) return { ending: 'done', said: result.stdout };
  const reason = result.stdout.trim() || result.output.trim() || 'The writer gave no reason.';
  if (result.exitCode === EXIT_GIVE_UP) return { ending: 'gave-up', reason };
  if (result.exitCode === EXIT_ASK) return { ending: 'asked', reason };
  throw failure('writer', result, session);
}

function variables(role: Role, { document }: Subject, session: Session): Record<string, string> {
  return {
    COUNTERSIGN_LOOP: session.loopId,
    COUNTERSIGN_ROUND: String(session.round),
    COUNTERSIGN_ROLE: role,
    ...(document === null ? {} : { COUNTERSIGN_DOCUMENT: document }),
  };
}

function failure(role: Role, result: CommandResult, { timeoutMs }: Session): StepError {
  const who = `The ${role === 'policy' ? 'policy reviewer' : role}'s command`;
  const detail = clip(result.output, LIMITS.feedbackChars);
  if (result.timedOut) {
    const message = `${who} did not finish in ${formatDuration(timeoutMs)}. If it needs longer, raise --step-timeout.`;
    return new StepError({ kind: 'retry' }, message, detail);
  }
  if (result.exitCode !== EXIT_LIMIT)
    return new StepError({ kind: 'retry' }, `${who} failed: ${exitOf(result)}.`, detail);
  const seconds = [...result.output.matchAll(/^[ \t]*retry-after:[ \t]*(\d{1,9}(?:\.\d+)?)[ \t]*$/gim)].at(-1)?.[1];
  const resetAtMs = seconds === undefined ? null : Date.now() + Math.ceil(Number(seconds) * 1000);
  return new StepError({ kind: 'limit', resetAtMs }, `${who} reported a limit.`, detail);
}

function exitOf({ exitCode }: CommandResult): string {
  return exitCode === null ? 'killed by a signal' : `exit code ${exitCode}`;
}
