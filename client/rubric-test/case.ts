import type { TestbedSpec } from '../../lib/gate/testbed.js';
import type { Changes, Dropped } from '../../lib/types/draft.js';
import type { LoopSpec } from '../../lib/types/options.js';
import type { Rubric } from '../../lib/types/rubric.js';
import type { Result } from '../../lib/views/rubric-test.js';

/** A draft whose right result is known, with all that its judges need. */
export interface Case {
  name: string;
  expect: Result;
  task: string;
  rubric: Rubric;
  spec: TestbedSpec & Pick<LoopSpec, 'reviewer' | 'panel' | 'reviewerEffort' | 'noWriter'>;
  changes: Changes;
  /** Of a past draft: as its loop had them. */
  dropped?: Dropped[];
  given?: Changes;
  wasCutShort?: boolean;
}
