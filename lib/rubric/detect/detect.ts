import { detectCargo, detectGo, detectJvm, detectMake } from './compiled.js';
import { detectNode } from './node.js';
import { type FoundCheck, inOrder, type Project } from './project.js';
import { detectPython } from './python.js';

export type { Project } from './project.js';

export interface Detected {
  setup: string | null;
  checks: FoundCheck[];
  /** The project's test, lint, type-check and build commands, whether or not a check runs them. */
  scripts: string[];
  /** Those of `scripts` that the `test` script of package.json calls. */
  calledByTest: string[];
  notes: string[];
}

/**
 * Finds a first set-up and checks. Only tests become checks: a lint that is already red on the base would fail
 * every draft for faults that are not the task's.
 */
export async function detect(project: Project): Promise<Detected> {
  const detectors = [detectNode, detectPython, detectGo, detectCargo, detectJvm];
  const found = await Promise.all(detectors.map((look) => look(project)));
  const languages = found.filter((toolchain) => toolchain !== null);
  const make = await detectMake(project);
  const tested = languages.filter((toolchain) => toolchain.test);
  // A Makefile mostly wraps the language's own runner, which can also write a report.
  const used = tested.length > 0 ? tested : [...languages, make];

  const checks = used.flatMap(({ language, test }) =>
    test ? [{ name: tested.length > 1 ? `test-${language}` : 'test', ...test }] : [],
  );
  const unreported = checks.filter((check) => !check.junit);
  return {
    setup: inOrder(...used.map((toolchain) => toolchain.setup)) || null,
    checks,
    scripts: [...languages, make].flatMap((toolchain) => toolchain.scripts),
    calledByTest: languages.flatMap((toolchain) => toolchain.calledByTest ?? []),
    notes: [
      ...languages.flatMap((toolchain) => toolchain.notes),
      ...unreported.map(({ name }) => `The check "${name}" writes no test report, so only its exit code counts.`),
      ...(checks.length === 0 ? ['No tests were found, so nothing runs the code. Add a check that does.'] : []),
    ],
  };
}
