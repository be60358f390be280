import { StepError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import { formatDuration } from '../../common/text.js';
import type { Agent, Session, WriteRequest, WriteResult } from '../agent.js';
import { readPlan, readSplit, readVerdict, UnreadableAnswer } from '../answers.js';
import { type Brief, planBrief, reviewBrief, splitBrief, writerBrief } from './briefs.js';
import { Conversation, type Ending } from './conversation.js';
import { loginFrom, Model } from './model.js';
import { Transcript } from './transcript.js';

/** How often, in one round, a writer may begin again after outgrowing the context. */
const MAX_OVERFLOWS = 3;

const DECLINED = 'The model declined the task. Retry, or start again in other words or with another model.';

type Open = (brief: Brief, session: Session) => Promise<{ conversation: Conversation; transcript: Transcript }>;

/** Claude through the Messages API, with tools of our own. */
export function claudeAgent(model: string | null, env: NodeJS.ProcessEnv): Agent {
  const open: Open = async (brief, session) => {
    const connected = await Model.connect(model ?? brief.defaultModel, env, session.journal);
    const transcript = await Transcript.load(session.journal);
    return { conversation: new Conversation(connected, brief, transcript, session), transcript };
  };

  return {
    account: hashOf('claude', loginFrom(env), env.ANTHROPIC_CUSTOM_HEADERS ?? ''),
    write: (request, session) => write(open, request, session),
    review: (request, session) => answer(open, reviewBrief(request), session, (text) => readVerdict(text, request)),
    plan: (request, session) => answer(open, planBrief(request), session, readPlan),
    split: (request, session) => answer(open, splitBrief(request), session, readSplit),
  };
}

async function write(open: Open, request: WriteRequest, session: Session): Promise<WriteResult> {
  const { conversation, transcript } = await open(writerBrief(request), session);
  await conversation.resume();
  for (;;) {
    const result = await conversation.run();
    if (result.ending === 'timeout' && transcript.totalReplyCount === 0) {
      throw new StepError({ kind: 'retry' }, 'The model gave no reply within the step timeout.');
    }
    switch (result.ending) {
      case 'done':
        return { ending: 'done', said: result.text };
      case 'turn-limit':
      case 'timeout':
        return { ending: result.ending };
      case 'gave-up':
      case 'asked':
        return { ending: result.ending, reason: result.text };
      case 'overflow':
        if (transcript.overflows >= MAX_OVERFLOWS) return { ending: 'turn-limit' };
        await conversation.restart('overflow');
        break;
      default:
        await conversation.restart('unusable');
        throw new StepError({ kind: 'person' }, DECLINED, 'text' in result ? result.text : '');
    }
  }
}

async function answer<T>(open: Open, brief: Brief, session: Session, read: (text: string) => T): Promise<T> {
  const { conversation } = await open(brief, session);
  const result = await conversation.run();
  if (result.ending === 'timeout') {
    // Nothing is wrong with the conversation, so it is not restarted. The next attempt continues it.
    const message = `The model did not answer in ${formatDuration(session.timeoutMs)}. If it needs longer, raise --step-timeout.`;
    throw new StepError({ kind: 'retry' }, message);
  }
  try {
    if (result.ending !== 'done') throw noAnswer(result);
    return read(result.text);
  } catch (error) {
    await conversation.restart('unusable');
    throw error;
  }
}

function noAnswer(result: Ending): StepError {
  switch (result.ending) {
    case 'cut-off':
      return new UnreadableAnswer(
        "The model's answer was cut off.",
        'The answer stopped before it was complete. Keep it short, and to the shape that is asked for.',
      );
    case 'refusal':
      return new StepError({ kind: 'retry' }, 'The model declined to answer.', result.text);
    case 'overflow':
      return new StepError({ kind: 'retry' }, "The conversation outgrew the model's context before it answered.");
    default:
      return new StepError({ kind: 'retry' }, 'The model used all its turns without answering.');
  }
}
