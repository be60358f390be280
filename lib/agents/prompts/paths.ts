import type { WriteRequest } from '../agent.js';
import { frame, lines, paragraphs, section } from './prompt.js';

const TESTS = `Tests are part of the work, with their helpers, fixtures and snapshots: add to them, and update those that the task makes untrue. They cannot help a draft pass, because the checks also run with every test as the base has it. A test that fails on the base has to pass as it is written there. A test that passed there, and that you remove, skip or make fail, is retired: that is accepted only where the task calls for it.`;

const GUARDED = `Guarded are manifests and lockfiles; the configuration of test runners, builds, CI and agents; and scripts that judge.`;
const ASKS = `Change one only if the task needs it, such as to add a dependency. The loop then waits for a person, who sees that change and your summary, so say there why it is needed. Leave the lockfile alone: it is made from the manifest. A new dependency is installed once a person has allowed it. If you need it in order to go on, change the manifest and then ask.`;
const NOBODY = `Nobody can be asked about a change to one, so it would be dropped, and the draft would not pass.`;

/** What the writer may change, and what becomes of each kind of change. */
export function pathsSection({ paths, document, canAsk }: WriteRequest): string | null {
  if (document !== null || !paths) return null;
  const { locked, writable, opened, guarded } = paths;
  const listed = (lead: string, entries: string[]): string | false =>
    entries.length > 0 && paragraphs(lead, frame('paths', lines(entries, 40)));
  return section(
    'What you may change',
    TESTS,
    `${GUARDED} ${canAsk ? ASKS : NOBODY}`,
    listed('The guarded files here include:', guarded),
    'Locked are the rubric, all that belongs to it, and submodules. A change to a locked path is dropped.',
    listed('So are:', locked),
    listed('So is everything but:', writable ?? []),
    listed('An owner has opened these paths. Change them as freely as source, whatever is said above:', opened),
  );
}
