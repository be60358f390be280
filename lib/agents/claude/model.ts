import type { Anthropic } from '@anthropic-ai/sdk';
import type { Call } from '../../types/call.js';
import type { Journal } from '../agent.js';
import { InvalidRequest } from '../failure.js';
import { loadPrices, priceCall, type Prices, withoutDate } from '../prices.js';
import { createClient } from './client.js';
import { outgrewContext, stepErrorOf } from './errors.js';
import { type Extra, EXTRAS, refusedExtras } from './extras.js';
import { extrasFor, paramsOf, type Question } from './params.js';
import { type Reply, ReplyReader } from './reply.js';

type Events = AsyncIterable<Anthropic.RawMessageStreamEvent>;

export type Outcome = { reply: Reply; call: Call } | 'too-long';

/** One model at the user's provider, for one attempt. */
export class Model {
  private readonly refused = new Set<Extra>();

  private constructor(
    private readonly name: string,
    private readonly client: Anthropic,
    private readonly prices: Prices,
    private readonly journal: Pick<Journal, 'save' | 'warn'>,
  ) {}

  static async connect(name: string, env: NodeJS.ProcessEnv, journal: Pick<Journal, 'save' | 'warn'>): Promise<Model> {
    return new Model(name, await createClient(env), await loadPrices(env), journal);
  }

  /** Makes one call. If it fails, its spend is saved here. Otherwise the caller saves the spend with the reply. */
  async ask(question: Question, signal: AbortSignal): Promise<Outcome> {
    const reader = new ReplyReader(this.name);
    try {
      for await (const event of await this.send(question, signal)) await this.take(event, reader);
      return { reply: reader.reply(), call: this.callOf(reader) };
    } catch (error) {
      if (reader.usage) await this.journal.save({ call: this.callOf(reader) });
      signal.throwIfAborted();
      if (outgrewContext(error)) return 'too-long';
      throw this.failureOf(error);
    }
  }

  /**
   * Sends a request, and hangs up as soon as the model begins to answer. `reply` is set only if it ended with no
   * content.
   */
  async probe(question: Question, signal: AbortSignal): Promise<{ reply: Reply | null; call: Call }> {
    const reader = new ReplyReader(this.name);
    try {
      for await (const event of await this.send(question, signal)) {
        await this.take(event, reader);
        if (event.type === 'content_block_start') return { reply: null, call: this.callOf(reader) };
      }
      return { reply: reader.reply(), call: this.callOf(reader) };
    } catch (error) {
      throw this.failureOf(error);
    }
  }

  /** A request that is refused for an extra costs nothing, and is sent again at once without it. */
  private async send(question: Question, signal: AbortSignal): Promise<Events> {
    const extras = extrasFor(question).filter((extra) => !this.refused.has(extra));
    try {
      return await this.client.messages.create(paramsOf(this.name, question, extras), { signal });
    } catch (error) {
      const failure = this.failureOf(error);
      const refused = failure instanceof InvalidRequest ? refusedExtras(failure.detail, extras) : [];
      if (refused.length === 0) throw error;
      for (const extra of refused) {
        this.refused.add(extra);
        await this.journal.warn(`For ${this.name}, the provider refuses ${EXTRAS[extra].loss}.`);
      }
      return this.send(question, signal);
    }
  }

  private async take(event: Anthropic.RawMessageStreamEvent, reader: ReplyReader): Promise<void> {
    reader.take(event);
    if (event.type === 'message_start' && withoutDate(reader.model) !== withoutDate(this.name)) {
      await this.journal.warn(`${this.name} was asked for, and ${reader.model} answered.`);
    }
  }

  /** A gateway may answer under a name of its own, which has no price. */
  private callOf({ model, usage }: ReplyReader): Call {
    const answered = priceCall(model, usage ?? {}, this.prices);
    const asked = priceCall(this.name, usage ?? {}, this.prices);
    return { ...answered, costUsd: answered.costUsd ?? asked.costUsd };
  }

  private failureOf(error: unknown): Error {
    return stepErrorOf(error, this.name, this.client.apiKey ?? this.client.authToken ?? '');
  }
}
