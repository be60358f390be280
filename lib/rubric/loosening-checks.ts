import { isDeepStrictEqual } from 'node:util';
import { type Check, type Rubric, type RubricCommand, serversOf } from '../types/rubric.js';

/** A sentence where its condition holds. */
export type Maybe = string | false;

export function added<T>(before: T[], after: T[]): T[] {
  return after.filter((entry) => !before.includes(entry));
}

export function gateLoosenings(before: Rubric, after: Rubric): Maybe[] {
  // At 100 every check must pass, so no weight can make up for a failure.
  const scored = after.threshold < 100;
  const kept = before.checks.flatMap((old) => {
    const now = after.checks.find((check) => check.name === old.name);
    if (!now) return [`The check "${old.name}" is gone.`];
    return [...checkLoosenings(old, now), ...scoreLoosenings(old, now, scored && hasOptional(before, old.name))];
  });
  const diluting = after.checks.filter(
    (check) => scored && check.weight > 0 && !before.checks.some((old) => old.name === check.name),
  );
  return [
    before.checks.length > 0 &&
      after.threshold < before.threshold &&
      `The threshold falls from ${before.threshold} to ${after.threshold}.`,
    ...kept,
    ...diluting.map(
      ({ name }) =>
        hasOptional(before, name) && `The new check "${name}" adds weight, so another check's failure costs less.`,
    ),
  ];
}

function hasOptional({ checks }: Rubric, except: string): boolean {
  return checks.some((check) => check.name !== except && !check.required && !check.hidden);
}

function scoreLoosenings(old: Check, now: Check, canOutweigh: boolean): Maybe[] {
  const subject = `The check "${old.name}"`;
  const mustPass = now.required || now.hidden;
  return [
    old.required && !now.required && `${subject} is no longer required.`,
    now.weight < old.weight && !mustPass && `${subject} weighs ${now.weight}, down from ${old.weight}.`,
    now.weight > old.weight &&
      canOutweigh &&
      `${subject} weighs ${now.weight}, up from ${old.weight}, so another check's failure costs less.`,
  ];
}

function checkLoosenings(old: Check, now: Check): Maybe[] {
  const subject = `The check "${old.name}"`;
  const reads = now.junit === null ? 'no longer reads a test report' : `reads its report from ${now.junit}`;
  return [
    ...commandLoosenings(subject, old, now),
    now.timeoutMs > old.timeoutMs && `${subject} may run for longer.`,
    now.retries > old.retries &&
      `${subject} is tried ${now.retries + 1} times before it fails, up from ${old.retries + 1}.`,
    old.hidden && !now.hidden && `${subject} is no longer hidden.`,
    now.expectExit !== old.expectExit && `${subject} passes on exit code ${now.expectExit}, not ${old.expectExit}.`,
    old.junit !== null && now.junit !== old.junit && `${subject} ${reads}.`,
    now.junit !== null &&
      now.minTests < old.minTests &&
      `${subject} needs ${now.minTests} passing tests, down from ${old.minTests}.`,
    ...metricLoosenings(subject, old.metric, now.metric),
  ];
}

function metricLoosenings(subject: string, old: Check['metric'], now: Check['metric']): Maybe[] {
  if (!old) return [];
  if (!now) return [`${subject} no longer has a metric.`];
  const moved = (bound: 'min' | 'max', verb: string): string =>
    now[bound] === null
      ? `${subject} no longer has a ${bound} for its metric.`
      : `${subject} ${verb} its metric's ${bound} from ${old[bound]} to ${now[bound]}.`;
  return [
    now.pattern !== old.pattern && `${subject} reads its metric with another pattern.`,
    (now.min ?? -Infinity) < (old.min ?? -Infinity) && moved('min', 'lowers'),
    (now.max ?? Infinity) > (old.max ?? Infinity) && moved('max', 'raises'),
  ];
}

export function commandLoosenings(subject: string, old: RubricCommand, now: RubricCommand): Maybe[] {
  return [
    now.run !== old.run && `${subject} runs another command.`,
    !isDeepStrictEqual(serversOf(now), serversOf(old)) && `${subject} has another serve.`,
    now.network && !old.network && `${subject} may now use the network.`,
    ...added(old.env, now.env).map((name) => `${subject} may now read the variable ${name}.`),
    ...added(now.files, old.files).map((file) => `${subject} no longer has the file ${file}.`),
    ...added(old.files, now.files).map((file) => `${subject} now has the file ${file}, which may change what it does.`),
  ];
}
