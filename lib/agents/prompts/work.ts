import { LIMITS } from '../../common/limits.js';
import type { ReviewRequest } from '../agent.js';
import { frame, lines, paragraphs, section } from './prompt.js';

/** The draft as a judge sees it. If it has to be cut, the prompt says what is missing. */
export function workSection(request: ReviewRequest): string {
  const { work, document, changedFiles } = request;
  if (work === '') return section('Draft', nothingToShow(request));
  const shown = work.slice(0, cutPoint(work));
  return section(
    'Draft',
    document === null &&
      changedFiles.length > 0 &&
      paragraphs('It changes these files:', frame('files', lines(changedFiles))),
    document === null ? 'Its diff against the base:' : `The document ${JSON.stringify(document)}:`,
    frame('draft', shown),
    shown.length < work.length && cutNotice(request, shown),
  );
}

function nothingToShow({ document, role }: ReviewRequest): string {
  if (document !== null) return `The document ${JSON.stringify(document)} is empty.`;
  return role === 'policy'
    ? 'It changes nothing.'
    : 'There is no diff. Judge the files in the workspace as they stand.';
}

/** Cuts at the end of a line, unless that would waste more than half of the room. */
function cutPoint(work: string): number {
  if (work.length <= LIMITS.diffChars) return work.length;
  const lineEnd = work.lastIndexOf('\n', LIMITS.diffChars - 1) + 1;
  return lineEnd > LIMITS.diffChars / 2 ? lineEnd : LIMITS.diffChars;
}

function cutNotice({ work, workPath, role, document }: ReviewRequest, shown: string): string {
  const all = work.replace(/\n$/, '').split('\n');
  const firstLine = shown.split('\n').length;
  const column = shown.length - shown.lastIndexOf('\n');
  const from = `line ${firstLine}${column > 1 ? `, column ${column},` : ''}`;
  const what = `THE DRAFT WAS CUT to fit this prompt. You have not been shown its last ${work.length - shown.length} characters, from ${from} to its end at line ${all.length}.`;
  if (role === 'policy') {
    return `${what} You cannot reach the rest, so a person will look at the whole. A breach that you can see is still a FAIL; a rule that the rest could break is NEEDS_HUMAN.`;
  }
  const files = document === null ? filesFrom(all, firstLine) : [];
  return paragraphs(
    `${what} All of it is in ${JSON.stringify(workPath)} in your workspace. The deciding line may be in the part that was cut: read or search that part before you pass an item that it could affect.`,
    files.length > 0 &&
      paragraphs(
        'These files are wholly or partly in the cut part, at these lines of the diff:',
        frame('cut', lines(files)),
      ),
  );
}

function filesFrom(diff: string[], firstLine: number): string[] {
  const starts = diff.flatMap((line, i) => (line.startsWith('diff --git ') ? [i] : []));
  return starts.flatMap((start, i) => {
    const end = starts[i + 1] ?? diff.length;
    return end >= firstLine ? [`${start + 1}-${end}: ${diff[start]?.slice('diff --git '.length)}`] : [];
  });
}
