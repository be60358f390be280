import type { LoopSpec } from './options.js';
import type { Rubric } from './rubric.js';

/** What a pass under this rubric does not show, in plain sentences. */
export function notCovered(
  rubric: Rubric,
  spec: Pick<LoopSpec, 'scripts' | 'source' | 'unprotect'>,
  basePassed: boolean,
): string[] {
  const { checks } = rubric;
  const reviewed = rubric.items.some((item) => !item.nit) || rubric.policy !== null;
  const unrun = spec.scripts.filter((script) => !checks.some((check) => runs(check.run, script)));
  const exitOnly = checks.filter((check) => !check.junit && !check.metric && !check.hidden).map(({ name }) => name);
  const isCode = spec.source.kind === 'repo';
  const gaps: [boolean, string][] = [
    [isCode && checks.length === 0, 'No check runs the code: the draft was only read.'],
    [unrun.length > 0, `No check runs ${unrun.map((script) => `\`${script}\``).join(', ')}.`],
    [
      isCode && exitOnly.length > 0,
      `Only an exit code stands behind ${exitOnly.join(', ')}: without a \`junit\` report, a run that skips its tests or exits early passes too.`,
    ],
    [
      !reviewed && basePassed,
      'The gate was green before any work and no reviewer stands behind it, so nothing shows that the task was done.',
    ],
    [!reviewed && !basePassed, 'No reviewer read the draft: the checks alone decided.'],
    [
      rubric.threshold < 100 && checks.length > 0,
      `A threshold of ${rubric.threshold} lets a draft pass with a failing check.`,
    ],
    [spec.unprotect.length > 0, `Protection was lifted for ${spec.unprotect.join(', ')}.`],
  ];
  return gaps.filter(([applies]) => applies).map(([, text]) => text);
}

/** Whether a command runs a script such as `npm run lint`: it names the script's last word, or the whole of it. */
function runs(command: string, script: string): boolean {
  const name = script.split(' ').findLast((word) => /^\w/.test(word)) ?? script;
  return (
    command.includes(script) ||
    command.split(/[\s;&|()'"]+/).includes(name) ||
    (name === 'test' && /test|jest|mocha/.test(command))
  );
}
