import { hashOf } from '../../lib/disk/disk.js';
import type { HarnessSpec } from '../../lib/gate/testbed.js';
import { RELEASE } from '../../lib/package.js';
import type { Changes, Dropped } from '../../lib/types/draft.js';
import { type LoopSpec, reviewersOf } from '../../lib/types/options.js';
import type { Rubric } from '../../lib/types/rubric.js';
import type { Result } from '../../lib/views/rubric-test.js';

/** A draft whose right result is known, with all that its judges need. */
export interface Case {
  name: string;
  expect: Result;
  task: string;
  rubric: Rubric;
  spec: HarnessSpec & Pick<LoopSpec, 'reviewer' | 'panel' | 'reviewerEffort'>;
  changes: Changes;
  /** Of a past draft: as its loop had them. */
  dropped?: Dropped[];
  given?: Changes;
  wasCutShort?: boolean;
}

/** It holds all that a result depends on, so no result is taken for that of another rubric, reviewer or draft. */
export function keyOf({ name, task, rubric, spec, changes }: Case, nth: number): string {
  const { source, reviewerEffort, sandbox, allowFailing } = spec;
  const base = source.kind === 'repo' ? [source.commit, source.dir] : source;
  const judges = [RELEASE, rubric.version, reviewersOf(spec, rubric), reviewerEffort, sandbox, allowFailing];
  return hashOf(name, task, base, changes.files, judges, nth);
}
