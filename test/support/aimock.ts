import { LLMock } from '@copilotkit/aimock';

export interface AimockPlan {
  /** The files that the writer writes in each round, from round 1. */
  rounds: Record<string, string>[];
  /** How many items the rubric has. */
  items: number;
  /** For each review in turn, the reasons of the items that fail, by id. Reviews past the last pass. */
  reviews?: Record<string, string>[];
}

/** A fake of the API that others wrote: it shows that the agents work with more than our own server. */
export async function startAimock({ rounds, items, reviews = [] }: AimockPlan) {
  const mock = new LLMock({ host: '127.0.0.1', port: 0 });
  const writer = { systemMessage: 'You are the writer' };
  mock.on({ ...writer, hasToolResult: true }, { content: 'Done.' });
  for (const [i, files] of rounds.entries()) {
    const toolCalls = Object.entries(files).map(([path, content]) => ({
      name: 'write',
      arguments: JSON.stringify({ path, content }),
    }));
    mock.on({ ...writer, userMessage: `This is round ${i + 1} of` }, { toolCalls });
  }

  let reviewed = 0;
  mock.on({ systemMessage: 'You are the reviewer' }, () => {
    const failures = reviews[reviewed++] ?? {};
    const ids = Array.from({ length: items }, (_, i) => String(i + 1));
    const verdicts = ids.map((id) => ({ id, status: failures[id] ? 'FAIL' : 'PASS', reason: failures[id] ?? 'Met.' }));
    return { content: JSON.stringify({ items: verdicts, nits: [] }) };
  });

  const url = await mock.start();
  return { url, mock, close: (): Promise<void> => mock.stop() };
}
