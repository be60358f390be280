import { createContext, type JSX } from 'preact';
import type { Round } from '../../../lib/views/loop.js';
import type { LoopDetail } from '../../queries/views.js';
import { href, type Params, type Route } from '../route.js';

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

export function viewOf(detail: LoopDetail, path: string, params: Route['params'] = {}): LoopView {
  const { loop } = detail;
  const asked = Number(params.round);
  const isKnown = Number.isInteger(asked) && asked >= 0 && asked <= loop.round;
  const n = isKnown
    ? asked
    : (loop.resultRound ?? (loop.reason === 'error' || loop.request ? loop.round : loop.roundToShip) ?? loop.round);
  const round = loop.rounds.find((one) => one.n === n);
  return { ...detail, path, n, round, link: (changes) => href(path, { ...params, file: null, ...changes }) };
}

/** Gives the button of the offer that has this subject, if there is one. */
export const ButtonFor = createContext<(subject: string) => JSX.Element | null>(() => null);
