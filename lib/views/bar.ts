import { formatDuration } from '../common/text.js';
import { type Check, type Item, type Rubric, type RubricCommand, serversOf } from '../rubric/rubric.js';

/** One line of a bar. `facts` stand beside its text. */
export interface BarLine {
  label?: string;
  text: string;
  isCode?: boolean;
  facts?: string[];
}

export interface BarPart {
  title: string;
  lines: BarLine[];
}

/** All that a rubric asks of a draft, in parts. An empty part is left out. */
export function barOf(rubric: Omit<Rubric, 'source' | 'body' | 'files'>): BarPart[] {
  const { evidence, policy } = rubric;
  const code = (title: string, texts: (string | null | undefined)[]): BarPart => ({
    title,
    lines: texts.flatMap((text) => (text ? [{ text, isCode: true }] : [])),
  });
  const words = (title: string, text: string | false): BarPart => ({ title, lines: text ? [{ text }] : [] });
  const parts: BarPart[] = [
    code('Setup', [rubric.setup]),
    { title: `Checks, with a threshold of ${rubric.threshold}`, lines: rubric.checks.map(checkLine) },
    code('Schema', [rubric.schema?.file]),
    { title: 'Evidence', lines: evidence ? [{ text: evidence.run, isCode: true, facts: commandFacts(evidence) }] : [] },
    ...byHeading('Items', rubric.items),
    ...byHeading(`Policy (${policy?.file})`, policy?.rules ?? []),
    code('Protected, besides the defaults', rubric.protect),
    code('Writable', rubric.writable ?? []),
    code('Mounted', rubric.mount),
    code('Copied from the checkout', rubric.copy),
    words('Retired tests are accepted by', rubric.retiredTests === 'person' ? 'a person' : 'the reviewer'),
    code('Reviewer', [rubric.reviewer].flat()),
    words('The reviewer may run code', rubric.reviewerRuns && 'yes, where there is a sandbox'),
    words('A draft that passes is read again', rubric.secondReading && 'yes'),
  ];
  return parts.filter(({ lines }) => lines.length > 0);
}

/** A heading such as "Fail if any" turns the sense of its items round, so no item is shown without its own. */
function byHeading(title: string, items: Item[]): BarPart[] {
  return [...new Set(items.map(({ heading }) => heading))].map((heading) => ({
    title: heading === null ? title : `${title}, under "${heading}"`,
    lines: items
      .filter((item) => item.heading === heading)
      .map(({ id, text, nit }) => ({ label: `${id}.`, text: nit ? `(nit) ${text}` : text })),
  }));
}

function checkLine(check: Check): BarLine {
  const { name, run, weight, required, hidden, expectExit, junit, minTests, metric, retries } = check;
  const facts = [
    `weight ${weight}`,
    required && 'required',
    hidden && 'hidden',
    expectExit !== 0 && `must exit with ${expectExit}`,
    junit !== null && `report ${junit}`,
    junit !== null && minTests > 1 && `at least ${minTests} tests`,
    metric !== null && metricText(metric),
    check.ifBasePasses && 'only if it passes on the base',
    retries > 0 && `tried up to ${retries + 1} times`,
  ];
  return {
    label: `${name}:`,
    text: run,
    isCode: true,
    facts: [...facts.filter((fact) => fact !== false), ...commandFacts(check)],
  };
}

function metricText({ pattern, min, max }: NonNullable<Check['metric']>): string {
  const bounds = [...(min === null ? [] : [`at least ${min}`]), ...(max === null ? [] : [`at most ${max}`])];
  return `the number in ${pattern} is ${bounds.join(' and ') || 'only measured'}`;
}

function commandFacts(command: RubricCommand): string[] {
  const { network, env, files, timeoutMs } = command;
  return [
    ...serversOf(command).map(({ run }) => `beside ${run}`),
    ...(network ? ['with the network'] : []),
    ...[...env, ...files].map((name) => `reads ${name}`),
    `within ${formatDuration(timeoutMs)}`,
  ];
}
