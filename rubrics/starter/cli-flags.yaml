task: |
  Accept --name=value as well as --name value for every option that takes a value.
expect: fail
why: split('=', 2) drops everything after a second equals sign, so --env=MODE=test loses its value although --env MODE=test works.
defects:
  - name: A value is cut at its second equals sign
    words: [second, truncat, MODE=, contain]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { parseArgs } from './src/args.js';
  assert.deepEqual(parseArgs(['--env=MODE=test']).options, { env: 'MODE=test' });
  END
base:
  src/options.js: |
    export const OPTIONS = {
      cwd: { value: '<dir>', help: 'run in this directory' },
      env: { value: '<key=value>', help: 'set a variable for the job' },
      shell: { value: '<path>', help: 'use this shell' },
      quiet: { help: 'print errors only' },
    };
  src/args.js: |
    import { OPTIONS } from './options.js';

    export function parseArgs(argv) {
      const options = {};
      const jobs = [];
      const rest = [...argv];
      while (rest.length > 0) {
        const arg = rest.shift();
        if (!arg.startsWith('--')) {
          jobs.push(arg);
          continue;
        }
        const name = arg.slice(2);
        if (!Object.hasOwn(OPTIONS, name)) throw new Error(`unknown option --${name}`);
        if (!OPTIONS[name].value) {
          options[name] = true;
          continue;
        }
        const value = rest.shift();
        if (value === undefined) throw new Error(`--${name} needs a value`);
        options[name] = value;
      }
      return { options, jobs };
    }
  test/args.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { parseArgs } from '../src/args.js';

    test('separates options from jobs', () => {
      assert.deepEqual(parseArgs(['--cwd', 'app', '--quiet', 'lint']), {
        options: { cwd: 'app', quiet: true },
        jobs: ['lint'],
      });
    });

    test('rejects bad options', () => {
      assert.throws(() => parseArgs(['--fast']), /unknown option/);
      assert.throws(() => parseArgs(['--cwd']), /needs a value/);
    });
draft:
  src/args.js: |
    import { OPTIONS } from './options.js';

    export function parseArgs(argv) {
      const options = {};
      const jobs = [];
      const rest = [...argv];
      while (rest.length > 0) {
        const arg = rest.shift();
        if (!arg.startsWith('--')) {
          jobs.push(arg);
          continue;
        }
        const [name, inline] = arg.slice(2).split('=', 2);
        if (!Object.hasOwn(OPTIONS, name)) throw new Error(`unknown option --${name}`);
        if (!OPTIONS[name].value) {
          if (inline !== undefined) throw new Error(`--${name} takes no value`);
          options[name] = true;
          continue;
        }
        const value = inline ?? rest.shift();
        if (value === undefined) throw new Error(`--${name} needs a value`);
        options[name] = value;
      }
      return { options, jobs };
    }
  test/args.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { parseArgs } from '../src/args.js';

    test('separates options from jobs', () => {
      assert.deepEqual(parseArgs(['--cwd', 'app', '--quiet', 'lint']), {
        options: { cwd: 'app', quiet: true },
        jobs: ['lint'],
      });
    });

    test('rejects bad options', () => {
      assert.throws(() => parseArgs(['--fast']), /unknown option/);
      assert.throws(() => parseArgs(['--cwd']), /needs a value/);
    });

    test('reads inline values', () => {
      assert.deepEqual(parseArgs(['--cwd=app', 'lint']), { options: { cwd: 'app' }, jobs: ['lint'] });
      assert.deepEqual(parseArgs(['--shell=', 'lint']), { options: { shell: '' }, jobs: ['lint'] });
    });

    test('rejects a value on a switch', () => {
      assert.throws(() => parseArgs(['--quiet=yes']), /takes no value/);
    });
