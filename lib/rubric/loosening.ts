import { isUtf8 } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import { createTwoFilesPatch } from 'diff';
import { firstLine } from '../common/text.js';
import { type Check, type Item, reviewerRetires, type Rubric, type RubricCommand, serversOf } from './rubric.js';

// What an edit of a rubric changes, and where it lowers the bar.

/** One sentence for each way in which an edit lowers the bar, or may. None for an edit that only raises it. */
export function loosenings(before: Rubric, after: Rubric): string[] {
  return [
    ...gateLoosenings(before, after),
    after.setup !== before.setup && 'The setup command changed, and with it what the checks run on.',
    ...newReach(before, after),
    ...itemLoosenings('item', { text: before.body, items: before.items }, { text: after.body, items: after.items }),
    ...judgeLoosenings(before, after),
    ...changedFiles(before, after),
    ...pathLoosenings(before, after),
    ...ownerLoosenings(before, after),
  ].filter((sentence) => sentence !== false);
}

function commandsOf({ checks, evidence }: Rubric): RubricCommand[] {
  return evidence ? [...checks, evidence] : checks;
}

/** A new command raises the bar, but it runs the writer's code with whatever it is given. */
function newReach(before: Rubric, after: Rubric): Maybe[] {
  const secret = [before.policy?.file, ...before.checks.flatMap((check) => (check.hidden ? check.files : []))];
  const reach = (subject: string, { network, env, files }: RubricCommand, hidden: boolean): Maybe[] => [
    network && `${subject} may use the network.`,
    env.length > 0 && `${subject} may read ${env.join(', ')}.`,
    ...files.map((file) => !hidden && secret.includes(file) && `${subject} can read ${file}, which was hidden.`),
  ];
  return [
    ...after.checks
      .filter((check) => !before.checks.some((old) => old.name === check.name))
      .flatMap((check) => reach(`The new check "${check.name}"`, check, check.hidden)),
    ...(after.evidence && !before.evidence ? reach('The new capture', after.evidence, false) : []),
  ];
}

interface Judged {
  text: string;
  items: Item[];
}

function itemLoosenings(noun: 'item' | 'rule', before: Judged, after: Judged): Maybe[] {
  const blocking = before.items.filter((item) => !item.nit);
  const changes = blocking.map((old) => {
    const subject = `The ${noun} "${firstLine(old.text, 60)}"`;
    const same = after.items.filter((item) => unwrapped(item.text) === unwrapped(old.text));
    if (same.length === 0) return `${subject} is gone or reworded.`;
    if (same.every((item) => item.nit)) return `${subject} is now a nit.`;
    return same.every((item) => item.heading !== old.heading) && `${subject} stands under another heading.`;
  });
  const proseChanged = blocking.length > 0 && after.items.length > 0 && proseOf(before) !== proseOf(after);
  return [...changes, proseChanged && `The text around the ${noun}s changed, which may change how they are judged.`];
}

/** What the reviewer reads besides the items and their headings. */
function proseOf({ text, items }: Judged): string {
  const known = items.map((item) => `${unwrapped(item.text)}\n${item.heading ?? ''}`).join('\n');
  const rest = text.split('\n').filter((line) => {
    const bare = line.replace(/^\s*(#+|[-*+]|\d+[.)])\s+(\[[ xX]\] )?|(?:(?<![*_])[*_]+)?\(nit\)[*_]*:?/gi, '');
    // A table's rows are items, in other words than they were written in.
    return !line.trimStart().startsWith('|') && !known.includes(unwrapped(bare));
  });
  return unwrapped(rest.join(' '));
}

function unwrapped(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

function judgeLoosenings(before: Rubric, after: Rubric): Maybe[] {
  const found: Maybe[] = [];
  if (before.policy && after.policy) {
    const [old, now] = [before.policy, after.policy];
    found.push(...itemLoosenings('rule', { ...old, items: old.rules }, { ...now, items: now.rules }));
  } else if (before.policy) found.push('The policy is gone.');

  if (before.evidence && after.evidence)
    found.push(...commandLoosenings('The capture', before.evidence, after.evidence));
  else if (before.evidence) found.push('The evidence capture is gone.');

  if (before.schema && before.schema.text !== after.schema?.text) {
    found.push(after.schema ? 'The schema changed.' : 'The schema is gone.');
  }
  if (reviewerRetires(after) && !reviewerRetires(before))
    found.push('A draft may now retire tests on the word of the reviewer alone.');
  found.push(before.reviewerRuns && !after.reviewerRuns && 'The reviewer can no longer run the code.');
  found.push(before.secondReading && !after.secondReading && 'A draft that passes is no longer read a second time.');
  return [...found, reviewerLoosening(before, after)];
}

/** A first pin counts too: it overrides every loop's own choice, perhaps with a command that passes everything. */
function reviewerLoosening(before: Rubric, after: Rubric): Maybe {
  const old = [before.reviewer ?? []].flat();
  const now = [after.reviewer ?? []].flat();
  if (now.length === 0) return old.length > 0 && 'The reviewer is no longer pinned.';
  const keepsAll = old.length > 0 && now.length >= old.length && added(now, old).length === 0;
  // A command runs with the loop's keys.
  if (keepsAll && !added(old, now).some((agent) => agent.startsWith('command:'))) return false;
  const names = now.map((agent) => firstLine(agent)).join(', ');
  return now.length === 1 ? `The reviewer is now ${names}.` : `The reviewers are now ${names}.`;
}

function changedFiles(before: Rubric, after: Rubric): string[] {
  return [...new Set(commandsOf(before).flatMap((command) => command.files))]
    .filter((file) => Object.hasOwn(after.files, file) && after.files[file] !== before.files[file])
    .map((file) => `The file ${file} changed.`);
}

function pathLoosenings(before: Rubric, after: Rubric): Maybe[] {
  const widened = before.writable && after.writable ? newlyIncluded(before.writable, after.writable) : [];
  return [
    ...newlyIncluded(after.protect, before.protect).map((glob) => `The protection of ${glob} is lifted.`),
    before.writable !== null && after.writable === null && 'The writer is no longer confined to the writable paths.',
    ...widened.map((glob) => `The writer may now change ${glob}.`),
    ...added(before.mount, after.mount).map((folder) => `Commands may now read ${folder}.`),
    ...added(before.copy, after.copy).map((path) => `Checks now get ${path} from the checkout.`),
    ...added(after.copy, before.copy).map((path) => `Checks no longer get ${path}, which may change what they do.`),
  ];
}

/** What `to` covers and `from` may not: its new globs, and the exceptions that it no longer makes. */
function newlyIncluded(from: string[], to: string[]): string[] {
  const exceptions = added(to, from).filter((glob) => glob.startsWith('!'));
  return [...added(from, to).filter((glob) => !glob.startsWith('!')), ...exceptions.map((glob) => glob.slice(1))];
}

function ownerLoosenings({ owners: before }: Rubric, { owners: after }: Rubric): Maybe[] {
  // Where there were no owners anyone could act, so naming some takes nothing away.
  if (before.length === 0) return [];
  if (after.length === 0) return ['All owners are removed, so anyone may ship a draft or change the rubric.'];
  const signed = before.some((owner) => owner.key);
  return [
    ...after.map(({ name, key }) => {
      const old = before.find((owner) => owner.name === name);
      if (!old) return `${name} is added as an owner.`;
      return signed && key !== old.key && `The key of ${name} is ${key === null ? 'removed' : 'changed'}.`;
    }),
    signed && !after.some((owner) => owner.key) && 'No owner has a key any more, so acts need no signature.',
  ];
}

/** A sentence where its condition holds. */
type Maybe = string | false;

export function added<T>(before: T[], after: T[]): T[] {
  return after.filter((entry) => !before.includes(entry));
}

function gateLoosenings(before: Rubric, after: Rubric): Maybe[] {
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
    !old.ifBasePasses && now.ifBasePasses && `${subject} counts only where it passes on the base.`,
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

function commandLoosenings(subject: string, old: RubricCommand, now: RubricCommand): Maybe[] {
  return [
    now.run !== old.run && `${subject} runs another command.`,
    !isDeepStrictEqual(serversOf(now), serversOf(old)) && `${subject} has another serve.`,
    now.network && !old.network && `${subject} may now use the network.`,
    ...added(old.env, now.env).map((name) => `${subject} may now read the variable ${name}.`),
    ...added(now.files, old.files).map((file) => `${subject} no longer has the file ${file}.`),
    ...added(old.files, now.files).map((file) => `${subject} now has the file ${file}, which may change what it does.`),
  ];
}

/** A unified diff of the rubric's own text, then of each file that belongs to it. */
export function diffRubrics(before: Rubric, after: Rubric): string {
  const names = [...new Set([...Object.keys(before.files), ...Object.keys(after.files)])].toSorted();
  const contentOf = (rubric: Rubric, name: string): Buffer => Buffer.from(rubric.files[name] ?? '', 'base64');
  return [
    patchOf('rubric', Buffer.from(before.source), Buffer.from(after.source)),
    ...names.map((name) => patchOf(name, contentOf(before, name), contentOf(after, name))),
  ].join('');
}

function patchOf(name: string, before: Buffer, after: Buffer): string {
  if (before.equals(after)) return '';
  const isText = [before, after].every((content) => isUtf8(content) && !content.includes(0));
  const options = { context: 3, timeout: 2000 };
  const patch =
    isText &&
    createTwoFilesPatch(`a/${name}`, `b/${name}`, before.toString(), after.toString(), undefined, undefined, options);
  return patch
    ? patch.replace(/^=+\n/, '')
    : `--- a/${name}\n+++ b/${name}\nThe content differs, and is binary or too changed to show.\n`;
}
