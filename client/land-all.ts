import { InputError } from '../lib/common/errors.js';
import { groupedBy } from '../lib/common/lists.js';
import { shellQuote, some } from '../lib/common/text.js';
import { idsOf } from '../lib/ledger/ledger.js';
import { listLoops } from '../lib/ledger/list-loops.js';
import { resultsOf } from '../lib/ledger/results.js';
import { Targets } from '../lib/shipping/merging/landed.js';
import { type Candidate, candidatesAmong } from '../lib/shipping/merging/ready.js';
import type { LandOptions } from '../lib/spec/spec.js';
import { HOLDS } from '../lib/views/landing.js';
import { defaultBranchOf } from '../lib/workspace/git/compare.js';
import { type Repository, userGit } from '../lib/workspace/git/repository.js';
import type { Connection } from './connection.js';
import { sourcesOf } from './landed.js';

export interface Chosen {
  repository: Repository;
  onto: string;
  /** Oldest first. */
  ids: string[];
  /** What is passed over, and why. */
  warnings: string[];
}

/** What `land --all` takes. A landing has one target, so the results for others are only named. */
export async function chooseAll(connection: Connection, { repo = '.', ...options }: LandOptions): Promise<Chosen> {
  const { repository, sources } = await sourcesOf(connection, repo);
  const db = await connection.ledger();
  const isUrl = repository.host === null;
  // Read first, so that a loop which ends meanwhile is in one of the two.
  const underWay = await listLoops(db, { sources, isUnderWay: true, isFolded: true });
  const results = (await resultsOf(db, { sources })).filter((one) => (one.repository.host === null) === isUrl);
  const all = await candidatesAmong(db, new Targets(connection.disk), results);
  const onto = options.onto ?? (await usualTargetOf(repository, all));

  const unlanded = all.filter(({ presence }) => presence !== 'landed');
  const here = unlanded.filter(({ target }) => target === onto);
  const held = Object.entries(HOLDS).flatMap(([hold, why]) => {
    const ids = idsOf(here.filter((one) => one.hold === hold && hold !== 'superseded').toReversed());
    return ids.length > 0 ? `Passed over (${why}): ${some(ids)}. To land one, name it.` : [];
  });
  const elsewhere = groupedBy(
    unlanded.filter(({ target, hold }) => target !== onto && hold === null),
    ({ target }) => target ?? '',
  );
  const others = [...elsewhere].map(
    ([target, loops]) => `Meant for ${target}: ${some(idsOf(loops))}. To land those, add --onto ${shellQuote(target)}.`,
  );
  const toCome = idsOf(underWay.filter(({ id }) => !results.some((one) => one.id === id)).toReversed());
  if (toCome.length > 0)
    others.push(
      `Still running or waiting: ${some(toCome)}. Run \`countersign wait ${toCome.join(' ')}\`, then land again.`,
    );
  return { repository, onto, ids: idsOf(here.filter(({ hold }) => hold === null)), warnings: [...held, ...others] };
}

/** Results that have landed count too, so that a second run does not turn to another branch. */
async function usualTargetOf(repository: Repository, all: Candidate[]): Promise<string> {
  const targets = [...new Set(all.flatMap(({ target, presence }) => (presence && target) ?? []))];
  const [only] = targets;
  if (only !== undefined && targets.length === 1) return only;
  const current = repository.host === null ? '' : await userGit(repository.location, ['branch', '--show-current']);
  if (current && (targets.length === 0 || targets.includes(current))) return current;
  const usual = await defaultBranchOf(repository).catch(() => null);
  if (usual !== null && (targets.length === 0 || targets.includes(usual))) return usual;
  throw new InputError(`It is not clear which branch to land on. Name one with --onto, such as ${only ?? 'main'}.`);
}
