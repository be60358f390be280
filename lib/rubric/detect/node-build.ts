import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors } from '../../common/paths.js';
import { isMonorepo, type PackageJson } from './node-manager.js';
import type { Project } from './project.js';

// Finds out whether a Node project's tests need a build first.

const BUILDS = ['build', 'compile'];
/** These run as the set-up installs, and then build the base. */
const INSTALL_HOOKS = ['prepare', 'prepublish', 'postinstall'];
/** A step of such a hook that builds nothing. */
const HOUSEKEEPING =
  /\b(husky|simple-git-hooks|lefthook|patch-package|playwright install|git config)\b|^(true|echo|exit)\b/;

/**
 * The build scripts to run before the tests. They belong in the check, because the set-up would build the base's code.
 */
export async function buildsForTests(project: Project, manifest: PackageJson, testScript: string): Promise<string[]> {
  const { scripts } = manifest;
  const forTests = withCalledScripts(scripts, [`pre${testScript}`, testScript]);
  const builds = buildScripts(scripts).filter((name) => !forTests.has(name));
  if (builds.length === 0) return [];
  if (isMonorepo(project, manifest) && builds.includes('build')) return builds;
  const commands = [...forTests].map((name) => scripts[name] ?? '');
  return (await testsReachOutput(project, manifest, commands)) ? builds : [];
}

export function buildScripts(scripts: PackageJson['scripts']): string[] {
  const build = BUILDS.find((name) => name in scripts);
  const hooks = INSTALL_HOOKS.filter((name) => buildsSomething(scripts[name] ?? ''));
  if (build === undefined) return hooks;
  // A hook that neither calls the build nor repeats it makes something else, which the tests may need as well.
  const repeatsBuild = (hook: string): boolean =>
    withCalledScripts(scripts, [hook]).has(build) || scripts[hook] === scripts[build];
  return [...hooks.filter((hook) => !repeatsBuild(hook)), build];
}

function buildsSomething(script: string): boolean {
  const steps = script.split(/&&|\|\||;/).map((step) => step.trim());
  return steps.some((step) => step !== '' && !HOUSEKEEPING.test(step));
}

/** These scripts and all that they call, at any depth. */
export function withCalledScripts(scripts: PackageJson['scripts'], names: string[]): Set<string> {
  const found = new Set(names);
  for (const name of found) {
    const calls = (scripts[name] ?? '').matchAll(/\b(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?(?: -\S+)* ([\w:.-]+)/g);
    const listed = /\b(?:run-[sp]|npm-run-all) ([^&|;]*)/.exec(scripts[name] ?? '')?.[1]?.split(' ') ?? [];
    for (const called of [...Array.from(calls, ([, one = '']) => one), ...listed])
      if (called in scripts) found.add(called);
  }
  return found;
}

const TEST_FILE = /(^|\/)(tests?|__tests__|spec)\/.*\.[cm]?[jt]sx?$|(^|[./])(test|spec)\.[cm]?[jt]sx?$/;
/** A file that may load others: a script, or a program with no extension. */
const CAN_LOAD = /\.([cm]?[jt]sx?|sh)$|(^|\/)[^./]+$/;
const ENDINGS = ['', '.js', '.mjs', '.cjs', '.ts', '.tsx', '.jsx', '/index.js', '/index.ts'];
const IMPORT = /\b(?:from|import|require(?:\.\w+)?)\s*(?:\(\s*)?['"]([^'"\n]+)['"]/g;
const TEST_FILES_READ = 100;
const FILES_READ = 300;

/**
 * Whether the tests load what a build makes, by themselves or through other files such as `bin/cli.js`. It follows
 * every string that looks like a path, so it errs towards a needless build, which costs only time.
 */
async function testsReachOutput(project: Project, manifest: PackageJson, commands: string[]): Promise<boolean> {
  const files = new Set(project.files);
  const isOutput = await outputMatcher(project);
  const toRead = new Set<string>();

  const fileAt = (path: string): string | undefined =>
    [...ENDINGS.map((ending) => posix.normalize(path + ending)), path.replace(/js$/, 'ts')].find((file) =>
      files.has(file),
    );

  /** Whether a word names output. A file of the project that it names is read later. */
  function follow(word: string, folder: string, isImported = false): boolean {
    const paths = pathsFor(word, folder);
    const entered = isImported ? modulesNamedBy(word, paths, manifest) : programsNamedBy(word, manifest);
    for (const file of [...paths, ...entered].map(fileAt)) if (file && CAN_LOAD.test(file)) toRead.add(file);
    // Whatever package.json points at and the project lacks has to be built.
    if (entered.some((path) => !path.includes('*') && !fileAt(path))) return true;
    return [...paths, ...entered].some((path) => isOutput(path) || isOutput(`${path}.js`));
  }

  // In a command, a bare `dist` is a path too.
  const commandWords = commands.flatMap(wordsOf);
  if (commandWords.some((word) => follow(word, '.') || follow(`./${word}`, '.'))) return true;
  const tests = project.files.filter((file) => TEST_FILE.test(file));
  for (const file of tests.slice(0, TEST_FILES_READ)) toRead.add(file);

  let read = 0;
  for (const file of toRead) {
    if (read === FILES_READ) break;
    read += 1;
    const source = (await project.read(file)) ?? '';
    const folder = posix.dirname(file);
    const imports = Array.from(source.matchAll(IMPORT), ([, specifier = '']) => specifier);
    if (imports.some((specifier) => follow(specifier, folder, true))) return true;
    if (wordsOfSource(source).some((word) => follow(word, folder))) return true;
  }
  return false;
}

/** The files that package.json puts behind an import: of the package's name or folder, or of a `#name`. */
function modulesNamedBy(specifier: string, paths: string[], { name, main, exports, imports }: PackageJson): string[] {
  if (specifier.startsWith('#')) return pathsIn(imports);
  const isOwnName = specifier === name || specifier.startsWith(`${name}/`);
  return isOwnName || paths.includes('.') ? pathsIn([main, exports]) : [];
}

/** The package's programs, if the word is a way to ask for one. */
function programsNamedBy(word: string, { name, bin }: PackageJson): string[] {
  const programs = pathsIn(bin);
  const commands = typeof bin === 'object' && bin !== null ? Object.keys(bin) : [name];
  const spellings = [...commands, ...programs.map((path) => posix.basename(path)), 'bin'];
  return spellings.includes(word) ? programs : [];
}

/** The strings in a field, at any depth. Declarations of types are never run. */
function pathsIn(field: unknown): string[] {
  if (typeof field === 'string') return /\.d\.[cm]?ts$/.test(field) ? [] : [posix.join(field, '.')];
  return typeof field === 'object' && field !== null ? Object.values(field).flatMap(pathsIn) : [];
}

/** A path in a file starts at that file's folder if it is imported, and often at the project's if it is run. */
function pathsFor(word: string, folder: string): string[] {
  const onlyGoesUp = /^\.[./]*$/.test(word);
  if (!onlyGoesUp && !/\/|\.[cm]?[jt]s$/.test(word)) return [];
  const starts = onlyGoesUp ? [folder] : [folder, '.'];
  return starts.map((start) => posix.join(start, word, '.')).filter((path) => !path.startsWith('..'));
}

function wordsOfSource(source: string): string[] {
  const isShell = /^#!.*\b(ba|z)?sh\b/.test(source);
  if (isShell) return wordsOf(source);
  // `join(root, 'bin', 'cli.js')` holds the path bin/cli.js.
  const joined = source.replace(/['"]\s*,\s*['"]/g, '/');
  const strings = `${source}\n${joined}`.match(/'[^'\n]*'|"[^"\n]*"|`[^`\n]*`/g) ?? [];
  // A test may take the program's path from package.json.
  const viaManifest = /\.bin\b(?!\/)/.test(source) ? ['bin'] : [];
  return [...new Set([...strings.flatMap(wordsOf), ...viaManifest])];
}

function wordsOf(text: string): string[] {
  return text.match(/[\w@#./-]+/g) ?? [];
}

const USUAL_FOLDERS = ['dist', 'build', 'lib', 'out'];
/** Ignored too, but no build makes it. */
const NOT_BUILT = /^(node_modules|coverage|te?mp|logs?|\.env.*|\.cache|.*\.(log|lock|te?mp)|package-lock\.json)$/;

/** Makes a test of whether a path is the output of a build: absent from the project, and ignored or usual for that. */
async function outputMatcher(project: Project): Promise<(path: string) => boolean> {
  // A `.gitkeep` does not make `dist/` a folder of source.
  const content = project.files.filter((file) => !posix.basename(file).startsWith('.'));
  const present = new Set([...project.files, ...content.flatMap(ancestors)]);
  const isIgnored = picomatch(globsOf((await project.read('.gitignore')) ?? ''), { dot: true });
  return (path) => {
    const firstAbsent = [...ancestors(path), path].find((part) => !present.has(part));
    if (firstAbsent === undefined || NOT_BUILT.test(posix.basename(firstAbsent))) return false;
    return USUAL_FOLDERS.includes(firstAbsent) || isIgnored(firstAbsent);
  };
}

function globsOf(gitignore: string): string[] {
  const lines = gitignore.split('\n').map((line) => line.trim().replace(/\/\**$/, ''));
  const patterns = lines.filter((line) => /^[^#!]/.test(line));
  return patterns.map((pattern) => (pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`));
}
