import { clip, firstLine, plural } from '../../common/text.js';
import type { Finding } from './findings.js';

const MAX_TASKS = 6;
const FINDINGS_SHOWN = 10;

/** A finding that a writer may be told. */
type Told = Finding & { forWriter: string };

/** "Nothing was changed" is no task, and a check's failing tests say more than the check does. */
export function worthATask(all: Finding[]): Told[] {
  const withTests = new Set(all.flatMap((finding) => (finding.kind === 'test' ? [finding.check] : [])));
  return all.filter((finding): finding is Told => {
    if (!finding.blocking || ['unchanged', 'unfinished'].includes(finding.kind) || finding.forWriter === null)
      return false;
    return finding.kind !== 'check' || !withTests.has(finding.check);
  });
}

/** A split that needs no model: a task for each file that findings are in or, where those are many, for each check. */
export function tasksFor(findings: Told[], wholeTask: string): string[] {
  const byFile = grouped(findings, titleByFile);
  const groups = byFile.size > MAX_TASKS ? grouped(findings, titleByJudge) : byFile;
  return [...groups].map(([title, group]) => {
    const rest = group.length - FINDINGS_SHOWN;
    return [
      title,
      ...group.slice(0, FINDINGS_SHOWN).map(({ forWriter }) => clip(forWriter, 1500)),
      ...(rest > 0 ? [`And ${plural(rest, 'more finding')} of this kind.`] : []),
      `This is one part of a larger task:\n${wholeTask}`,
    ].join('\n\n');
  });
}

function grouped(findings: Told[], titleOf: (finding: Told) => string): Map<string, Told[]> {
  const groups = new Map<string, Told[]>();
  for (const finding of findings) {
    const title = titleOf(finding);
    groups.set(title, [...(groups.get(title) ?? []), finding]);
  }
  return groups;
}

function titleByFile(finding: Told): string {
  if (!finding.file || finding.kind === 'check' || finding.kind === 'dropped') return titleByJudge(finding);
  return finding.kind === 'test'
    ? `Mend the tests that fail in ${finding.file}`
    : `Resolve the findings in ${finding.file}`;
}

function titleByJudge(finding: Told): string {
  // A title goes into a loop's id, its branch and its commit.
  if (finding.kind === 'check' && finding.hidden) return 'Make the hidden checks pass';
  if (finding.kind === 'rule') return 'Keep within the policy';
  if (finding.kind === 'check' || finding.kind === 'test') return `Make the check "${finding.check}" pass`;
  if (finding.kind === 'dropped') return 'Do without the changes that were dropped';
  return `Resolve: ${firstLine(finding.forWriter)}`;
}
