import { posix } from 'node:path';
import { ancestors } from '../../common/paths.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { isNamed, namesIn, namesInFiles, stemOf } from './mentions.js';
import {
  declaresTests,
  hasTestName,
  isCode,
  isConfiguration,
  isData,
  isPlainlyTest,
  isTestSetup,
  mayBeFixture,
  mayBeTestFile,
  TEST_FOLDER,
} from './names.js';

const PACKAGE_MARKS = ['package.json', 'pyproject.toml', 'setup.py', 'go.mod', 'Cargo.toml', 'pom.xml', 'Gemfile'];
/** Code in these folders may name a fixture in order to rewrite it, which does not make the fixture product data. */
const TOOLING = /(^|\/)(scripts?|tools?|benchmarks?)\//;
/** Tests in these languages use the code beside them without naming its file. */
const SAME_PACKAGE = /\.(go|rs|java|kt)$/;

/** Tells which paths belong to the tests of a base. Names settle most; the base's files are read only for the rest. */
export class TestPaths {
  private readonly folders = new Map<string, boolean>();
  private setupFiles: Set<string> | undefined;
  private namedByTests: Set<string> | undefined;
  private namedBySource: Set<string> | undefined;

  constructor(
    private readonly base: Base,
    private readonly dir: string,
    /** Scripts that judge, whose expected values count as a test's. */
    private readonly scripts: Set<string>,
  ) {}

  /** Whether a path is a test, or lies among the tests. */
  isTest(path: string): boolean {
    if (hasTestName(path) || isTestSetup(path)) return true;
    if ([...ancestors(path), path].some((folder) => this.isTestFolder(folder))) return true;
    if (!this.base.files.has(path)) return this.isInDoubt(path);
    if (!mayBeTestFile(path)) return false;
    const text = textInBase(this.base, path);
    return this.isPackageRoot(posix.dirname(path)) || declaresTests(text) || /\bassert\b/.test(text);
  }

  /** A new file that is taken for a test by its name, although source has such names too. */
  isInDoubt(path: string): boolean {
    if (this.base.files.has(path) || hasTestName(path) || isTestSetup(path)) return false;
    const folders = ancestors(path).filter((folder) => TEST_FOLDER.test(posix.basename(folder)));
    if (folders.some((folder) => this.isTestFolder(folder))) return false;
    return folders.length > 0 || mayBeTestFile(path);
  }

  /** Why a path that `isTest` leaves out serves the tests all the same, or null. */
  whySupport(path: string): string | null {
    if (isCode(path) && this.runnerSetup().has(path)) return "the test runner's settings load it";
    const folder = posix.dirname(path);
    if (this.declaresOnlyTests(path) && !isNamed(path, this.sourceNames())) return 'it declares tests';
    if (isCode(path) && !this.base.files.has(path) && this.holdsOnlyTests(folder)) return 'it lies among tests';
    const fixtureFolder = ancestors(path).find(isTopOfFixtures);
    if (fixtureFolder) return this.sourceNames().has(posix.basename(fixtureFolder)) ? null : 'it is a fixture';
    if (mayBeFixture(path) && !isCode(path))
      return this.sourceNames().has(posix.basename(path)) ? null : 'it holds expected values';
    if (!isData(path)) return null;

    const isNamedIn = (names: Set<string>): boolean =>
      names.has(posix.basename(path)) || (names.has(posix.basename(folder)) && this.holdsNoCode(folder));
    return isNamedIn(this.testNames()) && !isNamedIn(this.sourceNames()) ? 'only the tests read it' : null;
  }

  /** A test of the base that a runner is pointed at, under a name such as `qa/sums.js`. */
  private declaresOnlyTests(path: string): boolean {
    return isCode(path) && isPlainlyTest(path, textInBase(this.base, path));
  }

  private holdsOnlyTests(folder: string): boolean {
    if (this.isPackageRoot(folder)) return false;
    const code = this.pathsIn(folder).filter(isCode);
    // Normally named tests do not make this a test folder: their source may be about to be written beside them.
    return code.length > 0 && code.every((path) => !this.isTest(path) && this.declaresOnlyTests(path));
  }

  private isTestFolder(folder: string): boolean {
    const name = posix.basename(folder);
    if (!TEST_FOLDER.test(name)) return false;
    // A `spec` at the top may hold a specification.
    if (name.toLowerCase() !== 'spec' && this.isPackageRoot(posix.dirname(folder))) return true;
    if (!this.folders.has(folder)) {
      const inside = this.pathsIn(folder).filter(isCode);
      const holdsTests = inside.some((path) => hasTestName(path) || declaresTests(textInBase(this.base, path)));
      this.folders.set(folder, holdsTests);
    }
    return this.folders.get(folder) === true;
  }

  private isPackageRoot(folder: string): boolean {
    return (
      folder === '.' || folder === this.dir || PACKAGE_MARKS.some((name) => this.base.files.has(`${folder}/${name}`))
    );
  }

  private holdsNoCode(folder: string): boolean {
    return folder !== '.' && !this.pathsIn(folder).some(isCode);
  }

  private pathsIn(folder: string): string[] {
    return [...this.base.files.keys()].filter((path) => path.startsWith(`${folder}/`));
  }

  private codeFiles(): { tests: string[]; source: string[] } {
    const code = [...this.base.files.keys()].filter(isCode);
    const judges = (path: string): boolean =>
      this.isTest(path) || this.scripts.has(path.toLowerCase()) || this.declaresOnlyTests(path);
    const tests = new Set(code.filter(judges));
    const isSourceFile = (path: string): boolean =>
      !tests.has(path) && !isConfiguration(path) && !mayBeFixture(path) && !TOOLING.test(path);
    return { tests: [...tests], source: code.filter(isSourceFile) };
  }

  private runnerSetup(): Set<string> {
    this.setupFiles ??= runnerSetupFiles(this.base);
    return this.setupFiles;
  }

  private sourceNames(): Set<string> {
    this.namedBySource ??= namesInFiles(this.base, this.codeFiles().source);
    return this.namedBySource;
  }

  /**
   * The names that tests refer to. A test that uses no source is skipped: it tests its data, so that data is the work.
   */
  private testNames(): Set<string> {
    if (this.namedByTests) return this.namedByTests;
    const { tests, source } = this.codeFiles();
    const modules = new Set(source.flatMap((path) => [...path.split('/'), stemOf(path)]));
    const usesCode = (path: string): boolean => {
      const text = textInBase(this.base, path);
      const importsPackage = /(require\(|from )['"](\.\.?\/?)+['"]/.test(text);
      return SAME_PACKAGE.test(path) || importsPackage || namesIn(text).some((name) => modules.has(name));
    };
    this.namedByTests = namesInFiles(this.base, source.length > 0 ? tests.filter(usesCode) : []);
    return this.namedByTests;
  }
}

/** Globs match files, so this asks about a made-up file in the folder, and about one beside it. */
function isTopOfFixtures(folder: string): boolean {
  return mayBeFixture(`${folder}/a`) && !mayBeFixture(posix.join(folder, '../a'));
}

const RUNNER_SETTINGS =
  /^((vitest|vite|jest|playwright|ava|karma)\b.*\.(config|conf|workspace)\.\w+|\.mocharc.*|mocha\.opts|package\.json)$/;
const SETUP_KEYS =
  'setupFiles|setupFilesAfterEnv|globalSetup|globalTeardown|testEnvironment|snapshotSerializers|snapshotResolver|' +
  'testSequencer|testResultsProcessor|reporters?|runner';
/** In package.json and in a build's settings, these keys mean other things. */
const MOCHA_KEYS = 'require|file';
const FLAG = /(?:--require|--import|--file|\s-r)[= ]\s*([^\s'"\\]+)/g;

/** The base's files that a test runner's settings name, to be loaded before or around the tests. */
export function runnerSetupFiles(base: Base): Set<string> {
  const settings = [...base.files.keys()].filter((path) => RUNNER_SETTINGS.test(posix.basename(path)));
  return new Set(settings.flatMap((path) => namedIn(base, path).flatMap((name) => resolveIn(base, path, name))));
}

function namedIn(base: Base, path: string): string[] {
  const text = textInBase(base, path);
  const name = posix.basename(path);
  const ofMocha = name.includes('mocha') ? text : (/"(mocha|ava)"\s*:\s*\{[^}]*/.exec(text)?.[0] ?? '');
  // A flag counts only on a line that runs tests: `start` may preload the product's own code.
  const commands = name === 'package.json' ? (text.match(/^.*"test[^"]*"\s*:.*$/gm) ?? []) : [` ${text}`];
  const flagged = commands.flatMap((line) => [...line.matchAll(FLAG)].map(([, file = '']) => file));
  return [...valuesOf(text, SETUP_KEYS), ...valuesOf(ofMocha, MOCHA_KEYS), ...flagged];
}

/** The words after each of these keys: in a list of JavaScript, JSON or YAML, or else on the rest of the line. */
function valuesOf(text: string, keys: string): string[] {
  const setting = new RegExp(
    `\\b(?:${keys})['"]?\\s*:\\s*(\\[[^\\]]*|(?:-.*\\s*)+|[^\\n}]*?(?=,\\s*['"]?\\w+['"]?\\s*:|[\\n}]|$))`,
    'g',
  );
  return [...text.matchAll(setting)].flatMap(
    ([, value = '']) => value.replaceAll('<rootDir>', '.').match(/[\w@./-]+/g) ?? [],
  );
}

function resolveIn({ files }: Base, settings: string, name: string): string[] {
  const path = posix.join(settings, '..', name);
  const candidates = ['', '.js', '.cjs', '.mjs', '.ts', '.tsx', '.mts', '/index.js', '/index.ts'].map(
    (end) => path + end,
  );
  return candidates.filter((candidate) => files.has(candidate));
}
