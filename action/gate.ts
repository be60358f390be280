import type { ChangeReport } from '../client/check-change.js';
import { section, table, text } from '../lib/views/markdown.js';
import { checkResult } from '../lib/views/report-judges.js';
import type { Change } from './event.js';
import { annotate, countersign, print, summarize } from './runner.js';

const OUTCOMES: Record<ChangeReport['gate'], string> = {
  passed: 'The gate passed.',
  failed: 'The gate failed.',
  undecided: 'A person has to look.',
};

/** `why` says why no reviewer reads the change. */
export async function gateAlone({ commit, target }: Change, why: string, env: NodeJS.ProcessEnv): Promise<number> {
  const args = ['check', `--ref=${commit}`, `--base=${target}`, '--sandbox=required'];
  const { code, result } = await countersign<ChangeReport>(args, env);
  const { gate, checks, setup, findings, shownBy, notCovered, warnings } = result;

  if (setup) print(`setup: ${setup.problem}\n${setup.output}`);
  for (const { name, passed, problem, output } of checks) if (!passed) print(`${name}: ${problem}\n${output}`);
  for (const warning of warnings) annotate('warning', warning);
  for (const finding of findings) annotate('error', finding.text, finding);
  const limit = `Only the gate ran, which is no approval. ${why}`;
  annotate('notice', `${OUTCOMES[gate]} ${limit}`);

  const list = (lines: string[]): string[] => lines.map((line) => `- ${text(line, 600)}`);
  const rows = checks.map((check) => [text(check.name, 80), checkResult(check)]);
  summarize([
    `**${OUTCOMES[gate]}** ${limit}`,
    ...section('Look at this', list(result.gaps), 20_000),
    ...section('Checks', rows.length > 0 ? table([['Check', 'Result'], ...rows]) : [], 5000),
    ...section('Tests that show the change', list(shownBy), 5000),
    ...section('Not covered', list(notCovered), 5000),
  ]);
  return code;
}
