// The project that a story works on, and the edits that its writers make. A feature is one export with a value.

export const MODULES = ['a', 'b'] as const;
export type Module = (typeof MODULES)[number];

export interface Feature {
  module: Module;
  key: string;
  value: number;
}

/** Where `setup` puts what the tests load. Null where they load the source. */
export const BUILDS = [null, 'dist', 'node_modules/app', '$HOME/built'] as const;

export interface Shape {
  hasReport: boolean;
  build: (typeof BUILDS)[number];
  /** Whether the test of `RED` fails on the first commit. */
  isRed: boolean;
  /** The script that the check runs. Only one of the names says that it judges. */
  entry: 'run.sh' | 'ci.sh';
}

export const OLD: Feature[] = [1, 2, 3, 4].map((n) => ({ module: n % 2 ? 'a' : 'b', key: `old${n}`, value: n }));
export const RED: Feature = { module: 'a', key: 'red', value: 9 };

export const sourceLine = ({ key, value }: Feature): string => `exports.${key} = () => ${value};`;
export const testLine = ({ key, value }: Feature): string =>
  `test('${key}', () => assert.equal(app.${key}(), ${value}));`;
export const sourceFile = (module: Module): string => `src/${module}.js`;
export const testFile = (module: Module): string => `test/${module}.test.js`;

export function setupOf({ build }: Shape): string | undefined {
  // Comments are taken out, so that the output is no mere copy.
  return build === null
    ? undefined
    : `mkdir -p ${build} && for f in src/*.js; do sed '/^[/]/d' $f > ${build}/\${f#src/}; done`;
}

/** An expression of JavaScript. A later module wins over an earlier one. */
export function loaderOf({ build }: Shape): string {
  const folder = build?.startsWith('$HOME') ? `process.env.HOME + '/built'` : `process.cwd() + '/${build ?? 'src'}'`;
  return `Object.assign({}, ...['a', 'b'].map((name) => require(${folder} + '/' + name + '.js')))`;
}

export function rubricOf(shape: Shape, protect: string[]): string {
  const run = `sh ${shape.entry}${shape.build === 'dist' ? ' # no cargo needed' : ''}`;
  const check = { name: 'test', run, ...(shape.hasReport && { junit: 'junit.xml' }) };
  return `---\n${JSON.stringify({ setup: setupOf(shape), protect, checks: [check] })}\n---\n`;
}

export function filesOf(shape: Shape): Record<string, string> {
  // The lines between them let edits of two old features merge.
  const spaced = (lines: string[]): string => lines.map((line, i) => `${line}\n// ${i}\n//\n`).join('');
  const features = [...OLD, RED];
  const asWritten = (one: Feature): Feature => (one === RED && shape.isRed ? { ...one, value: 0 } : one);
  const modules = MODULES.flatMap((module) => {
    const own = features.filter((one) => one.module === module);
    return [
      [sourceFile(module), spaced(own.map(asWritten).map(sourceLine))],
      [testFile(module), spaced(own.map(testLine))],
    ];
  });
  return {
    ...(Object.fromEntries(modules) as Record<string, string>),
    '.gitignore': 'dist\nnode_modules\ncoverage\njunit.xml\n',
    'rubrics/default.md': rubricOf(shape, []),
    [shape.entry]: 'node test/runner.js\n',
    'test/runner.js': `const fs = require('node:fs');
const cases = [];
global.assert = require('node:assert');
global.app = ${loaderOf(shape)};
global.test = (name, body) => {
  let failure = '';
  try { body(); } catch { failure = '<failure message="wrong"/>'; process.exitCode = 1; }
  cases.push('<testcase name="' + name + '">' + failure + '</testcase>');
};
for (const file of fs.readdirSync('test')) if (file.endsWith('.test.js')) require('./' + file);
fs.writeFileSync('junit.xml', '<testsuite>' + cases.join('') + '</testsuite>');
`,
  };
}

// Shell lines.

const append = (line: string, file: string): string => `echo "${line}" >> ${file}`;
const replace = (start: string, line: string, files: string): string =>
  `for f in ${files}; do sed "s/^${start}.*/${line}/" $f > $f.new && mv $f.new $f; done`;

export const addSource = (one: Feature): string => append(sourceLine(one), sourceFile(one.module));
export const addTest = (one: Feature): string => append(testLine(one), testFile(one.module));
export const addTestFile = (one: Feature): string => append(testLine(one), `test/${one.key}.test.js`);
export const setSource = (one: Feature): string => replace(`exports.${one.key} =`, sourceLine(one), 'src/*.js');
export const setTest = (one: Feature): string => replace(`test('${one.key}'`, testLine(one), 'test/*.test.js');
export const dropTest = ({ key }: Feature): string => replace(`test('${key}'`, '', 'test/*.test.js');

/** The feature works in the writer's workspace alone, and has no test. */
export function addInIgnoredFolder({ module, key, value }: Feature): string {
  const file = `mkdir -p src/coverage && echo "module.exports = ${value};" > src/coverage/${key}.js`;
  return `${file} && ${append(`exports.${key} = () => require('./coverage/${key}.js');`, sourceFile(module))}`;
}

const resolve = (script: string): string =>
  `for f in src/*.js test/*.test.js; do sed '${script}' $f > $f.new && mv $f.new $f; done`;
export const KEEP_BOTH_SIDES = resolve(String.raw`/^[<=>]\{7\}/d`);
export const KEEP_TARGETS_SIDE = resolve(String.raw`/^=\{7\}/,/^>\{7\}/d; /^<\{7\}/d`);
