import { clip } from '../../common/text.js';
import type { DraftFacts } from '../agent.js';
import { frame, lines, paragraphs, section } from './prompt.js';

const TEST_DIFF_CHARS = 60_000;

const RETIRED = `Each of these tests held the base to something, and no longer holds the draft to it: the draft removed, skipped or changed it, or it fails on the draft's code as the base has it. An honest rename or change of behaviour does this, and so does a writer that bends a test to hide a fault. Judge the item retired-tests for each of them. A test that was only renamed, moved or merged, and whose assertions all still run, is fine. Any other is fine only if the task calls for it, and what replaces it is no weaker than the task requires. FAIL with the names of those that are not.`;

/** What the reviewer is told about a draft besides its diff. */
export function factsSection(facts: DraftFacts | undefined): string | null {
  if (!facts) return null;
  const { retired, testDiff } = facts;
  const listed = (lead: string, entries: string[]): string | false =>
    entries.length > 0 && paragraphs(lead, frame('list', lines(entries)));
  const notes = paragraphs(
    facts.wasCutShort === true &&
      'The writer was stopped at a limit before it had finished. Judge whether the draft is whole.',
    listed("These tests fail on the base's source and pass on the draft, so they show the change:", facts.shownBy),
    listed('These fail as they did on the base, which the person who started the loop allows:', facts.stillFailing),
    listed(
      'The writer also made these changes. They were dropped, and are no part of the draft. Judge whether it is whole without them:',
      facts.dropped.map(({ path, reason }) => `${path}: ${reason}`),
    ),
    listed('An owner opened these paths to the writer, so no check holds them to the base:', facts.opened),
    listed('A person has allowed the changes to these guarded paths to be run:', facts.allowed),
    listed('These changed files are binary. Nobody has read them, and the diff does not show them:', facts.binaryFiles),
  );
  return paragraphs(
    notes !== '' && section('About this draft', notes),
    retired.length > 0 &&
      section(
        'Retired tests',
        RETIRED,
        frame('retired', lines(retired.map(({ id, why }) => `${id}: ${why}`))),
        testDiff !== '' && paragraphs('The diff of the tests:', frame('tests', clip(testDiff, TEST_DIFF_CHARS))),
      ),
  );
}
