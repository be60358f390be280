import { DEFAULT_RUBRIC } from '../../client/choose-rubric.js';
import { showRubric } from '../../client/init.js';
import { formatDuration } from '../../lib/common/duration.js';
import type { Check, Item } from '../../lib/types/rubric.js';
import { EXIT } from '../exit.js';
import type { Action, Line } from '../terminal.js';

export const show: Action<[string?]> = async (terminal, [file = DEFAULT_RUBRIC]) => {
  const { source: _source, body: _body, files, ...rubric } = await showRubric(file, process.cwd());
  for (const warning of rubric.warnings) terminal.warn(`warning: ${warning}`);
  const part = (title: string, lines: (string | null | undefined)[]): Line[] => {
    const present = lines.filter((line) => typeof line === 'string');
    return present.length > 0 ? [[['bold', title]], ...present.map((line) => line.replace(/^/gm, '  '))] : [];
  };
  terminal.result({ ...rubric, files: Object.keys(files) }, [
    ...part('Version', [rubric.version]),
    ...part('Name', [rubric.name]),
    ...part(
      'Owners',
      rubric.owners.map(({ name, key }) => (key ? `${name}, who signs` : name)),
    ),
    ...part('Setup', [rubric.setup]),
    ...part(`Checks, with a threshold of ${rubric.threshold}`, rubric.checks.map(checkText)),
    ...part('Schema', [rubric.schema?.file]),
    ...part('Evidence', [rubric.evidence?.run]),
    ...part('Items', rubric.items.map(itemText)),
    ...part(`Policy (${rubric.policy?.file})`, (rubric.policy?.rules ?? []).map(itemText)),
    ...part('Protected, besides the defaults', rubric.protect),
    ...part('Writable', rubric.writable ?? []),
    ...part('Mounted', rubric.mount),
    ...part('Copied from the checkout', rubric.copy),
    ...part('Retired tests are accepted by', [rubric.retiredTests === 'person' ? 'a person' : 'the reviewer']),
    ...part('Reviewer', [rubric.reviewer].flat()),
    ...part('The reviewer may run code', rubric.reviewerRuns ? ['yes, where there is a sandbox'] : []),
  ]);
  return EXIT.ok;
};

function checkText({ name, run, weight, required, hidden, junit, metric, retries, timeoutMs }: Check): string {
  const facts = [
    `weight ${weight}`,
    required && 'required',
    hidden && 'hidden',
    junit && `report ${junit}`,
    metric && 'a metric',
    retries > 0 && `tried up to ${retries + 1} times`,
  ];
  return `${name}: ${run} (${[...facts, `within ${formatDuration(timeoutMs)}`].filter(Boolean).join(', ')})`;
}

function itemText({ id, text, nit }: Item): string {
  return `${id}. ${nit ? '(nit) ' : ''}${text}`;
}
