import { formatDuration } from '../../common/duration.js';
import { StepError } from '../../common/errors.js';
import type { Agent, Session, WriteRequest, WriteResult } from '../agent.js';
import { readSplit, readVerdict, SPLIT_SCHEMA, verdictSchema } from '../answers.js';
import { digest } from '../digest.js';
import { reviewPrompt } from '../prompts/review.js';
import { splitPrompt } from '../prompts/split.js';
import { WITH_TOOLS, writerPrompt } from '../prompts/writer.js';
import { REVIEWER_TOOLS, writerTools } from '../tools/index.js';
import { TURNS } from '../turns.js';
import { loginFrom } from './client.js';
import { type Brief, Conversation } from './conversation.js';
import { connectModel } from './model.js';
import { Transcript } from './transcript.js';

const DEFAULT_MODELS = { writer: 'claude-sonnet-5-6', reviewer: 'claude-opus-5-6' };

/** How often, in one round, a writer may begin again after outgrowing the context. */
const MAX_OVERFLOWS = 3;

const NO_ANSWER = {
  'cut-off': "The model's answer was cut off.",
  refusal: 'The model declined to answer.',
  overflow: "The conversation outgrew the model's context before it answered.",
  'turn-limit': 'The model used all its turns without answering.',
  'gave-up': 'The model gave no answer.',
  asked: 'The model gave no answer.',
};

type Open = (brief: Brief, session: Session) => Promise<{ conversation: Conversation; transcript: Transcript }>;

/** Claude through the Messages API, with tools of our own. */
export function claudeAgent(model: string | null, env: NodeJS.ProcessEnv): Agent {
  const openAs =
    (role: keyof typeof DEFAULT_MODELS): Open =>
    async (brief, session) => {
      const connected = await connectModel(model ?? DEFAULT_MODELS[role], env, session.journal);
      const transcript = await Transcript.load(session.journal);
      return { conversation: new Conversation(connected, brief, transcript, session), transcript };
    };

  return {
    account: digest('claude', loginFrom(env)),

    write: (request, session) => write(openAs('writer'), request, session),

    review(request, session) {
      const tools = request.role === 'policy' ? [] : REVIEWER_TOOLS;
      const brief = {
        prompt: reviewPrompt(request),
        tools,
        schema: verdictSchema(request),
        maxTurns: TURNS[request.role],
      };
      return answer(openAs('reviewer'), brief, session, (text) => readVerdict(text, request));
    },

    split(request, session) {
      const brief = { prompt: splitPrompt(request), tools: [], schema: SPLIT_SCHEMA, maxTurns: TURNS.split };
      return answer(openAs('reviewer'), brief, session, readSplit);
    },
  };
}

async function write(open: Open, request: WriteRequest, session: Session): Promise<WriteResult> {
  const brief = {
    prompt: writerPrompt(request, WITH_TOOLS),
    tools: writerTools(request),
    schema: null,
    maxTurns: TURNS.writer,
    refusal: request.refusal,
    editedPaths: () => request.workbench.editedPaths(),
  };
  const { conversation, transcript } = await open(brief, session);
  await conversation.resume();
  for (;;) {
    const result = await conversation.run();
    if (result.ending === 'timeout' && transcript.allReplies === 0) {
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
        throw new StepError({ kind: 'person' }, 'The model declined the task. Retry, or start again in other words.');
    }
  }
}

async function answer<T>(
  open: Open,
  brief: Omit<Brief, 'refusal'>,
  session: Session,
  read: (text: string) => T,
): Promise<T> {
  const { conversation } = await open({ ...brief, refusal: () => 'A judge changes nothing.' }, session);
  const result = await conversation.run();
  if (result.ending === 'timeout') {
    // The conversation is sound, so the next attempt goes on with it.
    const message = `The model did not answer in ${formatDuration(session.timeoutMs)}. If it needs longer, raise --step-timeout.`;
    throw new StepError({ kind: 'retry' }, message);
  }
  try {
    if (result.ending !== 'done') throw new StepError({ kind: 'retry' }, NO_ANSWER[result.ending]);
    return read(result.text);
  } catch (error) {
    await conversation.restart('unusable');
    throw error;
  }
}
