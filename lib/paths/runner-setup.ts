import { posix } from 'node:path';
import { type Base, textInBase } from '../git/base.js';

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
