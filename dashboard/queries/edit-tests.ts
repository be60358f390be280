import { prepareAct } from '../../client/acts.js';
import type { ActOptions } from '../../client/api.js';
import type { Connection } from '../../client/connection.js';
import { pastCases } from '../../client/rubric-test/past-cases.js';
import { judgeCases } from '../../client/rubric-test/test-rubric.js';
import { InputError, messageOf } from '../../lib/common/errors.js';
import { rubricAt } from '../../lib/ledger/rubric-versions.js';
import { rubricById } from '../../lib/ledger/rubrics.js';
import { checkSender } from '../../lib/rubric/acts/owners.js';
import type { Subject } from '../../lib/rubric/acts/signature.js';
import type { Rubric } from '../../lib/rubric/rubric.js';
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
  async start(
    rubricId: string,
    proposalId: string,
    { budget, ...sender }: ActOptions & { budget?: number },
  ): Promise<void> {
    const options = parseRubricTestOptions({ budget });
    const db = await this.connection.ledger();
    const { proposal } = await findProposal(db, rubricId, proposalId);
    if (proposal.state !== 'pending' || proposal.problem)
      throw new InputError('Only a valid edit that waits can be tried.');
    const record = await rubricById(db, rubricId);
    await this.assertOwner(await rubricAt(db, record?.version ?? ''), { rubricId, proposalId }, sender);
    const { path, version } = proposal;
    const found = await pastCases(db, {
      rubric: await rubricAt(db, version),
      label: path,
      path,
      record,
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

  /** A test runs commands that nobody has approved, so it takes someone who could decide on them. */
  private async assertOwner(rubric: Rubric, subject: Subject, sender: ActOptions): Promise<void> {
    // Only a signature shows that a key is an owner's. This one names no version, and is never recorded.
    const act = await prepareAct(this.connection, { kind: 'reject', target: 'nothing', subject, rubric }, sender);
    const { refusal } = await checkSender(rubric.owners, act, subject, true);
    if (refusal) throw new InputError(`Only an owner can try an edit, and ${refusal}.`);
  }

  /** What was judged so far is kept for the next run. */
  async close(): Promise<void> {
    this.stop.abort();
    await Promise.all(this.running);
  }
}
