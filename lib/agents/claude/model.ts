import { setTimeout as sleep } from 'node:timers/promises';
import { Anthropic, APIError, type ClientOptions } from '@anthropic-ai/sdk';
import { messageOf, StepError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import { parseDuration } from '../../common/text.js';
import { outbound } from '../../workspace/commands/proxy.js';
import { type Journal, MAX_TIMER_MS } from '../agent.js';
import { classify, InvalidRequest } from '../failure.js';
import { loadPrices, priceCall, type Prices, withoutDate } from '../prices.js';
import type { Call } from '../registry.js';
import { type Reply, ReplyReader } from './reply.js';
import { type Extra, EXTRAS, extrasFor, paramsOf, type Question, refusedExtras } from './request.js';

// Calls the Messages API, and turns its errors into the loop's.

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
  async ask(question: Question, signal: AbortSignal, loopId: string): Promise<Outcome> {
    const reader = new ReplyReader(this.name);
    try {
      const send = (): Promise<Events> => this.send(question, signal);
      const events =
        question.turns.length > 1 ? send() : afterItsTwin(hashOf(loopId, this.name, question), send, signal);
      for await (const event of await events) await this.take(event, reader);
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

/** The requests whose reply has yet to begin. */
const unanswered = new Map<string, Promise<unknown>>();
const MAX_TWIN_WAIT_MS = 20_000;

/** A panel sends one prompt several times. It is in the cache once the first reply begins, so the others wait for that. */
async function afterItsTwin(key: string, send: () => Promise<Events>, signal: AbortSignal): Promise<Events> {
  const twin = unanswered.get(key);
  if (twin) return Promise.race([twin, sleep(MAX_TWIN_WAIT_MS, null, { signal, ref: false })]).then(send);
  const sent = send();
  unanswered.set(key, Promise.allSettled([sent]));
  return sent.finally(() => unanswered.delete(key));
}

const DEFAULT_SILENCE = '5m';

interface Login {
  baseURL: string;
  apiKey: string | null;
  authToken: string | null;
}

export function loginFrom(env: NodeJS.ProcessEnv): Login {
  const apiKey = env.ANTHROPIC_API_KEY?.trim() || null;
  const authToken = apiKey ? null : env.ANTHROPIC_AUTH_TOKEN?.trim() || null;
  return { baseURL: env.ANTHROPIC_BASE_URL?.trim() || 'https://api.anthropic.com', apiKey, authToken };
}

async function createClient(env: NodeJS.ProcessEnv): Promise<Anthropic> {
  const login = loginFrom(env);
  const secret = login.apiKey ?? login.authToken;
  // With no credential, the SDK would go looking for the process's own.
  if (!secret) throw misconfigured('There is no API key. Set ANTHROPIC_API_KEY, then retry.');
  if (/[^ -~]/.test(secret)) throw misconfigured('ANTHROPIC_API_KEY holds a character that no key has.');
  if (!/^https?:\/\//i.test(login.baseURL) || !URL.canParse(login.baseURL)) {
    throw misconfigured('ANTHROPIC_BASE_URL is not an http or https URL.');
  }
  const silenceMs = parseDuration(env.COUNTERSIGN_MODEL_SILENCE || DEFAULT_SILENCE);
  if (silenceMs === null || silenceMs > MAX_TIMER_MS) {
    throw misconfigured('COUNTERSIGN_MODEL_SILENCE must be a duration such as 5m.');
  }
  // The SDK adds the process's own headers, which may hold a credential, unless each is overridden.
  const inherited = headersOf(process.env).map(([name]) => [name, undefined] as const);
  const { fetch, dispatcher } = await outbound(env);
  return new Anthropic({
    ...login,
    webhookKey: null,
    defaultHeaders: Object.fromEntries<string | undefined>([...inherited, ...headersOf(env)]),
    // The SDK would sleep through a limit in the worker's slot. The loop waits durably instead.
    maxRetries: 0,
    timeout: silenceMs,
    streamIdleTimeout: silenceMs,
    logLevel: 'off',
    ...({ fetch, fetchOptions: { dispatcher } } as ClientOptions),
  });
}

function headersOf(env: NodeJS.ProcessEnv): [name: string, value: string][] {
  const lines = [...(env.ANTHROPIC_CUSTOM_HEADERS ?? '').matchAll(/^([^:\n]+):(.*)$/gm)];
  return lines.map(([, name = '', value = '']) => [name.trim(), value.trim()]);
}

function misconfigured(message: string): StepError {
  return new StepError({ kind: 'person' }, message);
}

function outgrewContext(error: unknown): boolean {
  if (!(error instanceof APIError)) return false;
  return (
    error.status === 413 || (error.status === 400 && /prompt is too long|context (window|limit)/i.test(error.message))
  );
}

function stepErrorOf(error: unknown, model: string, secret: string): StepError {
  const response: APIError | null = error instanceof APIError ? error : null;
  const said = [response?.type, response?.errorCode, ...causesOf(error)].filter(Boolean).join(': ');
  return classify({
    model,
    status: response?.status,
    // A gateway may repeat the key that it refuses.
    said: said.replaceAll(secret, '[key]'),
    resetAtMs: response?.headers ? resetOf(response.headers, response.status) : null,
  });
}

function causesOf(error: unknown, depth = 3): string[] {
  const cause = error instanceof Error && depth > 0 ? error.cause : undefined;
  return [messageOf(error), ...(cause ? causesOf(cause, depth - 1) : [])];
}

function resetOf(headers: Headers, status: number | undefined): number | null {
  const now = Date.now();
  const told =
    timeOf(headers.get('retry-after-ms'), (ms) => now + ms) ??
    timeOf(headers.get('retry-after'), (seconds) => now + seconds * 1000);
  if (told !== null || status !== 429) return told;

  // Each rate limit has its own reset header. Wait for all that are used up or, if none is, for the earliest.
  const allowances = [...headers].flatMap(([name, value]) => {
    const atMs = /^anthropic-ratelimit-.*reset$/.test(name) ? timeOf(value, (seconds) => seconds * 1000) : null;
    return atMs === null || atMs <= now
      ? []
      : [{ atMs, usedUp: headers.get(name.replace(/reset$/, 'remaining')) === '0' }];
  });
  const usedUp = allowances.filter((allowance) => allowance.usedUp);
  if (usedUp.length > 0) return Math.max(...usedUp.map(({ atMs }) => atMs));
  return allowances.length > 0 ? Math.min(...allowances.map(({ atMs }) => atMs)) : null;
}

/** A header holds a number or a date. */
function timeOf(header: string | null, fromNumber: (value: number) => number): number | null {
  if (!header) return null;
  const atMs = Number.isNaN(Number(header)) ? Date.parse(header) : fromNumber(Number(header));
  return Number.isFinite(atMs) ? Math.ceil(atMs) : null;
}
