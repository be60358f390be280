import fs = require('node:fs');
import modules = require('node:module');
import path = require('node:path');

// Loaded into each Node process of a run that `coverage.ts` starts. It turns off a runner's coverage thresholds.

const [, program = '', ...args] = process.argv;
const name = path.basename(program).replace(/\.[cm]?js$/, '');
const fromProgram = (file: string): unknown => modules.createRequire(fs.realpathSync(program))(file);
const doNothing = (): Promise<void> => Promise.resolve();

/** Puts `flag` in the place of the arguments that `old` matches, with their values. */
function replaceFlag(old: RegExp, flag: string): void {
  const isValue = (arg: string, before = ''): boolean => old.test(before) && /^(\{|-?\d|true$|false$)/.test(arg);
  const kept = args.filter((arg, i) => !old.test(arg) && !isValue(arg, args[i - 1]?.replace(/.*=.*/, '')));
  kept.splice(kept.includes('--') ? kept.indexOf('--') : kept.length, 0, flag);
  process.argv.splice(2, Infinity, ...kept);
}

if (name === 'jest' || (/^(react-scripts|react-app-rewired|craco)$/.test(name) && args[0] === 'test'))
  replaceFlag(/^--coverage(Threshold|-threshold)\b/, '--coverageThreshold={}');
// No flag lifts the thresholds that its configuration sets for a glob.
if (name === 'vitest') replaceFlag(/^--coverage(\.enabled|\.thresholds[\w.]*)?(=|$)/, '--coverage.enabled=false');
// Their flags cannot be told from those of the command that they wrap.
if (name === 'c8')
  Object.assign(fromProgram('../lib/commands/check-coverage') as object, { checkCoverages: doNothing });
if (name === 'nyc') Object.assign((fromProgram('..') as { prototype: object }).prototype, { checkCoverage: doNothing });
