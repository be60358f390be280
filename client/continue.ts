import { InputError } from '../lib/common/errors.js';
import { formatDuration } from '../lib/common/text.js';
import { withoutExcuses } from '../lib/judging/bar.js';
import { handOver } from '../lib/ledger/hand-over.js';
import type { Db } from '../lib/ledger/ledger.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { type Contract, contractFor, replacedBy } from '../lib/spec/contract.js';
import { parseContinueOptions } from '../lib/spec/options.js';
import type { ContinueOptions } from '../lib/spec/spec.js';
import { reboundWarning } from '../lib/views/wording.js';
import { hashOf } from '../lib/workspace/disk/disk.js';
import type { ChosenRubric } from './choose-rubric.js';
import type { Connection } from './connection.js';
import { draftOfLoop } from './given.js';
import { whoAmI } from './identity.js';
import { recordOf, summariesOf } from './loops.js';
import { asOwner, loweringOf } from './lowering.js';
import { type GivenDraft, originOfLoop } from './origin.js';
import { type Asked, type PreparedLoop, Preparer } from './prepare.js';
import { optionsOf, withDefaults } from './spec.js';
import { branchInTheWay, startLoops } from './start.js';

/** Starts a loop that goes on from another's draft, and closes that one. Resolves to the new loop's id. */
export async function continueLoop(connection: Connection, id: string, input: ContinueOptions): Promise<string> {
  const { note, round, as, key, ...asked } = parseContinueOptions(input);
  const { cwd } = connection;
  const old = await recordOf(connection, id);
  if (old.waitsOn && !old.open)
    throw new InputError(
      `${id} was cancelled before it began. Give it a new id in its batch file, and run that again.`,
    );
  if (old.waitsOn)
    throw new InputError(`The loop ${id} has yet to start. \`countersign status ${id}\` says what it waits for.`);
  if (old.spec.contract.delivery.kind === 'landing')
    throw new InputError(`${id} only ran a landing's gate. Continue one of the loops that it landed.`);
  if (note === undefined && (old.status === 'approved' || old.status === 'unchanged'))
    throw new InputError(`The loop ${id} has ended as ${old.status}. Say with --note what the writer is to do next.`);
  if (note === undefined && old.reason === 'ship' && Object.values(asked).every((value) => value === undefined))
    throw new InputError(`The loop ${id} waits for \`countersign ship ${id}\`. To go on, add --note.`);
  const firstNote = note === undefined ? null : await asOwner(connection, old, 'give a note', { note, as, key });

  const origin = await originOfLoop(connection, old, asked, cwd);
  const draft = await draftOfLoop(connection, old, round);
  const inherited = await inheritedRubric(await connection.ledger(), old);
  const { options } = withDefaults(asked, inheritedOptions(old, inherited));
  const preparer = new Preparer(connection);
  const asksForRubric = [asked.rubric, asked.check, asked.setup, asked.review].some((one) => one !== undefined);
  const chosen = asksForRubric ? await preparer.rubricOf(options, cwd, origin, draft) : inherited;
  // What was confirmed under one rubric is not confirmed under another.
  const given = draft && asksForRubric ? { ...draft, bar: withoutExcuses(draft.bar) } : draft;
  const found = {
    options,
    open: origin.open,
    onto: origin.onto,
    draft: asked.allowFailing ? withAnyFailure(given) : given,
    chosen,
  };
  const assembled = await preparer.assemble({ asked, cwd, idFrom: 'chance', purpose: 'repair' }, found);
  const lowering = await loweringOf(await connection.ledger(), old, assembled);
  const owner = firstNote ?? (lowering ? await asOwner(connection, old, lowering, { as, key }) : null);
  const by = owner?.by ?? (await whoAmI(cwd, as));

  const rebinding = connection.rebindingOf({ ...assembled.spec, variables: old.spec.variables }, chosen.rubric);
  const prepared = asContinuation(assembled, old, input);
  prepared.spec.variables = rebinding?.variables ?? old.spec.variables;
  if (rebinding?.changed.length) prepared.warnings.push(reboundWarning(rebinding));
  if (lowering) prepared.warnings.push(`${by} chose to ${lowering}.`);

  const handed = { from: old, to: prepared.id, by, round: draft?.round ?? null, note: firstNote };
  await startLoops(connection, [prepared], (db) => handOver(db, handed));
  return prepared.id;
}

/** A repair may leave only certain tests failing, until a person gives it `--allow-failing` anew. */
function withAnyFailure(draft: GivenDraft | null): GivenDraft | null {
  return draft && { ...draft, bar: { ...draft.bar, mayFail: null } };
}

/** Why a loop that was shown with this status should no longer be continued unseen. Null where it may be. */
export async function changeSinceShown(connection: Connection, id: string, status?: string): Promise<string | null> {
  const [now] = await summariesOf(connection, [id]);
  if (now?.continuedBy) return `the loop already goes on as ${now.continuedBy}`;
  return now && status !== undefined && now.status !== status ? `the loop is now ${now.status}` : null;
}

async function inheritedRubric(db: Db, old: LoopRecord): Promise<ChosenRubric> {
  const { rubricFile, rubricLocation, rubricLabel } = old.spec;
  const rubric = await rubricOfLoop(db, old, old.standing.version);
  return { rubric, rubricId: old.rubricId ?? undefined, rubricFile, rubricLocation, rubricLabel, notes: [] };
}

function inheritedOptions({ spec }: LoopRecord, { rubric }: ChosenRubric): Asked {
  const { source } = spec;
  return {
    ...optionsOf(spec, rubric),
    ...(isBuiltin(spec.rubricLabel)
      ? { rubric: spec.rubricLabel, ...spec.builtinOptions }
      : { rubric: spec.rubricFile?.path }),
    task: spec.task,
    base: source.kind === 'repo' ? source.commit : undefined,
    waitFor: formatDuration(spec.waitForMs),
    notify: spec.notify ?? undefined,
    branch: spec.branch,
  };
}

function asContinuation(prepared: PreparedLoop, old: LoopRecord, input: ContinueOptions): PreparedLoop {
  const { isTaskInferred, builtOn, request } = old.spec;
  const contract = contractAfter(old.spec.contract, prepared.spec.contract);
  const spec = { ...prepared.spec, continues: old.id, isTaskInferred, contract, builtOn, request };
  // A branch is never moved, so a name that the old loop has used is of no use to this one.
  if (input.branch === undefined && branchInTheWay(prepared) !== null) spec.branch = undefined;
  const stopped = `${old.id} was still running. Its step under way is stopped, and the new loop has its files as they were a moment ago.`;
  return {
    ...prepared,
    spec,
    parent: old.parent,
    inputHash: hashOf(prepared.inputHash, old.id, input.note),
    warnings: [...prepared.warnings, ...(old.status === 'running' ? [stopped] : [])],
  };
}

/** A repair that is continued is still that repair. */
function contractAfter(old: Contract, asked: Contract): Contract {
  const replaces = replacedBy(old);
  return replaces ? contractFor({ kind: 'repair', given: asked.given, replaces }) : asked;
}
