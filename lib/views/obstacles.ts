import { fingerprint, firstLine } from '../common/text.js';
import type { Round } from './loop.js';
import { placedText } from './wording.js';

// For people, who may read the policy. A report has words of its own.

/** All that keeps a round's draft from passing. */
export function obstaclesOf({ findings, items, judged }: Round): string[] {
  const unsettled = items.filter(({ status, nit }) => status === 'BLOCKED' && !nit);
  return [
    ...findings.filter(({ blocking }) => blocking).map(placedText),
    ...unsettled.map(
      ({ id, text, reason }) => `The reviewer could not settle item ${id} (${firstLine(text)}): ${reason}`,
    ),
    ...(judged ? [] : ['Not every judge has seen this draft.']),
  ];
}

/** What the policy leaves to a person. */
export function leftToPerson({ policy }: Round): string[] {
  const rules = (policy?.rules ?? []).filter(({ status, nit }) => status === 'NEEDS_HUMAN' && !nit);
  return [
    ...rules.map(({ id, text, reason }) => `Policy rule ${id} (${firstLine(text, 300)}): ${reason}`),
    ...(policy?.unseen ? [policy.unseen] : []),
  ];
}

/** Changes with anything that a person who overrides a round should have read. */
export function obstaclesKey(round: Round): string {
  return fingerprint(JSON.stringify([obstaclesOf(round), leftToPerson(round), round.retired]));
}
