import type { Round } from '../../../lib/views/loop.js';
import type { LoopDetail } from '../../queries/views.js';
import type { Params } from '../route.js';

/** What every part of a loop's page is handed. */
export interface LoopView extends LoopDetail {
  /** The loop's path, in the page and under /api. */
  path: string;
  /** The round on the screen. 0 is the base. */
  n: number;
  /** Its draft, once there is one. */
  round: Round | undefined;
  /** This page, with some of its choices changed. */
  link: (changes: Params) => string;
}
