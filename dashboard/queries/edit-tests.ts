import type { Connection } from '../../client/connection.js';
import { pastCases } from '../../client/rubric-test/past-cases.js';
import { judgeCases } from '../../client/rubric-test/test-rubric.js';
import { InputError, messageOf } from '../../lib/common/errors.js';
import { rubricAt } from '../../lib/ledger/rubric-versions.js';
import { rubricById } from '../../lib/ledger/rubrics.js';
import { parseRubricTestOptions } from '../../lib/spec/options.js';
import { findProposal } from './rubrics.js';
import type { EditTest } from './views.js';

/** Runs `rubric test` on pending edits in the background, and keeps how each stands by the id of its proposal. */
export class EditTests {
  private readonly tests = new Map<string, EditTest>();
  private readonly running = new Set<Promise<unknown>>();
  private readonly stop = new AbortController();

  constructor(private readonly connection: Connection) {}

  of(proposalId: string): EditTest {
    return this.tests.get(proposalId) ?? { state: 'none' };
  }

  /** It judges by the text that was proposed, whatever the file holds by now. */
  async start(rubricId: string, proposalId: string, budget: number | undefined): Promise<void> {
    const options = parseRubricTestOptions({ budget });
    const db = await this.connection.ledger();
    const { proposal } = await findProposal(db, rubricId, ({ id }) => id === proposalId);
    if (proposal.state !== 'pending' || proposal.problem)
      throw new InputError('Only a valid edit that waits can be tried.');
    const { path, version } = proposal;
    const found = await pastCases(db, {
      rubric: await rubricAt(db, version),
      label: path,
      path,
      record: await rubricById(db, rubricId),
    });
    if (this.of(proposalId).state === 'running') return;

    const set = (test: EditTest): void => void this.tests.set(proposalId, test);
    const onProgress = (progress: string): void => set({ state: 'running', progress });
    onProgress(`0/${found.cases.length}`);
    const run: Promise<unknown> = judgeCases(this.connection, found, options, this.stop.signal, onProgress)
      .then((result) => set({ state: 'done', result }))
      .catch((error: unknown) => set({ state: 'failed', error: messageOf(error) }))
      .finally(() => this.running.delete(run));
    this.running.add(run);
  }

  /** What was judged so far is kept for the next run. */
  async close(): Promise<void> {
    this.stop.abort();
    await Promise.all(this.running);
  }
}
