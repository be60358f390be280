import { detectCargo, detectGo, detectJvm } from './compiled.js';
import { detectBats, detectCmake, detectMake } from './make.js';
import { detectNode } from './node.js';
import { type FoundCheck, inOrder, type Lint, orExit, type Project, type Toolchain } from './project.js';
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

/** Nobody has asked for these, so one that is red, slow or flaky on the base must not hold a loop up. */
const AS_LINT = { ifBasePasses: true, timeout: '5m', retries: 1 } as const;

/** Finds a first set-up and checks. */
export async function detect(project: Project): Promise<Detected> {
  const detectors = [detectNode, detectPython, detectGo, detectCargo, detectJvm];
  const found = await Promise.all(detectors.map((look) => look(project)));
  const languages = found.filter((toolchain) => toolchain !== null);
  const make = await detectMake(project);
  const tested = languages.filter((toolchain) => toolchain.test);
  // A Makefile mostly wraps the language's own runner, which can also write a report.
  const used = tested.length > 0 ? tested : [...languages, await forAnyLanguage(project, make)];

  const tests = used.flatMap(({ language, test, unreported }): FoundCheck[] => {
    const name = tested.length > 1 ? `test-${language}` : 'test';
    return [...(test ? [{ name, ...test }] : []), ...(unreported ? [{ name: `${name}-rest`, ...unreported }] : [])];
  });
  const unreported = tests.filter((check) => !check.junit);
  return {
    setup: joined(used.flatMap((toolchain) => toolchain.setup ?? [])) || null,
    checks: [...tests, ...lintsOf(used, make)],
    scripts: [...languages, make].flatMap((toolchain) => toolchain.scripts),
    calledByTest: languages.flatMap((toolchain) => toolchain.calledByTest ?? []),
    notes: [
      ...languages.flatMap((toolchain) => toolchain.notes),
      ...unreported.map(({ name }) => `The check "${name}" writes no test report, so only its exit code counts.`),
      ...(tests.length === 0 ? ['No tests were found, so nothing runs the code. Add a check that does.'] : []),
    ],
  };
}

async function forAnyLanguage(project: Project, make: Toolchain): Promise<Toolchain> {
  return (await detectCmake(project)) ?? (make.test ? make : await detectBats(project)) ?? make;
}

function joined(setups: string[]): string {
  if (!setups.some((setup) => setup.includes('\n'))) return inOrder(...setups);
  return setups.map((setup) => (setup.includes('\n') ? setup : orExit(setup))).join('\n');
}

/** Make's target serves only where no language has a command for the same. */
function lintsOf(used: Toolchain[], make: Toolchain): FoundCheck[] {
  return (['lint', 'typecheck'] as const).flatMap((kind) => {
    const ofKind = ({ language, lints = [] }: Toolchain): (Lint & { language: string })[] =>
      lints.filter(({ name }) => name === kind).map((lint) => ({ ...lint, language }));
    const own = used.filter((toolchain) => toolchain !== make).flatMap(ofKind);
    return (own.length > 0 ? own : ofKind(make)).map(({ language, run }) => ({
      name: own.length > 1 ? `${kind}-${language}` : kind,
      run,
      ...AS_LINT,
    }));
  });
}
