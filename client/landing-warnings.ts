import { plural, some } from '../lib/common/text.js';
import { git } from '../lib/git/git.js';
import { historyOf } from '../lib/git/history.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { resultOf } from '../lib/merging/stack.js';
import type { LandingSpec } from '../lib/types/landing.js';
import type { Connection } from './connection.js';

export function overridden(loops: LoopRecord[]): string[] {
  const ids = loops.filter(({ status }) => status === 'overridden').map(({ id }) => id);
  return ids.length > 0 ? [`Overridden, and not approved: ${some(ids)}. With that, the landing fails \`verify\`.`] : [];
}

/** Only a loop's own commits land. It was judged on top of its base's, which the target may lack. */
export async function leftBehind({ disk }: Connection, spec: LandingSpec, loops: LoopRecord[]): Promise<string[]> {
  const { repository, onto, tip } = spec;
  const alone = loops.filter((loop) => !loop.spec.builtOn?.length);
  const bases = [...new Set(alone.map((loop) => resultOf(loop).base))].filter((base) => base !== tip);
  const warnings: string[] = [];
  for (const base of bases) {
    const history = await historyOf(disk, repository, [tip, base]);
    const lacking = ['rev-list', '--count', '--no-merges', '--cherry-pick', '--right-only', `${tip}...${base}`];
    const count = Number(await git(lacking, history));
    const ids = alone.filter((loop) => resultOf(loop).base === base).map(({ id }) => id);
    if (count > 0)
      warnings.push(
        `The base of ${some(ids)} has ${plural(count, 'commit')} that ${onto} lacks. That work does not land.`,
      );
  }
  return warnings;
}
