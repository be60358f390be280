import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { ADD, calculator, CHECK, testsOf } from '../support/calculator.js';
import { folder, git } from '../support/files.js';
import { put } from '../support/guard.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
/** With no sandbox, a check can depend on a folder that nothing names. */
const ONE_ROUND = { maxRounds: 1, sandbox: 'off' } as const;

/** Each run of its check prints a word of its own, and fails while the file `outage` is there. */
function project(frontMatter: object = {}, checks: object[] = []) {
  const world = folder();
  const run = `echo "run $RANDOM-$RANDOM"; test ! -e ${world}/outage && ${CHECK.run}`;
  const repo = calculator({ checks: [{ ...CHECK, run }, ...checks], ...frontMatter });
  let loops = 0;
  async function loop(options: object = {}) {
    const done = await stack.run({ repo, writer: `command:touch ${++loops}.txt`, ...ONE_ROUND, ...options });
    const runOf = async (round: number) => /^run \d+-\d+/m.exec(await stack.logged(done.id, 'check:test', round))?.[0];
    return { ...done, baseRun: (await runOf(0))!, draftRun: await runOf(1) };
  }
  return { repo, loop, outage: join(world, 'outage') };
}

const NEGATE = put({
  'calc.js': `${ADD}exports.negate = (a) => -a;\n`,
  'more/negate.test.js': testsOf(`test('negates', () => assert.equal(calc.negate(2), -2));`),
});

describe.concurrent('a later loop', () => {
  test('takes a green run of its base for an hour, also from another commit with that tree', async () => {
    const { repo, loop } = project();
    const first = await loop();
    git(repo, 'commit', '-q', '--allow-empty', '-m', 'Nothing');
    expect(await loop()).toMatchObject({ status: 'approved', baseRun: first.baseRun });
    await stack.sql(`UPDATE verdicts SET created_at = created_at - interval '61 minutes' WHERE loop_id = $1`, [
      first.id,
    ]);
    expect((await loop()).baseRun).not.toBe(first.baseRun);
  });

  test('takes no older run either if it has waited long for its start', async () => {
    const { repo, loop } = project();
    const first = await loop();
    const late = { repo, task: 'Wait', writer: 'command:touch late.txt', ...ONE_ROUND };
    const { workflowId: id } = await stack.countersign.prepare(late);
    await stack.sql(`UPDATE loops SET created_at = created_at - interval '3 hours' WHERE id = $1`, [id]);
    await stack.sql(`UPDATE verdicts SET created_at = created_at - interval '2 hours' WHERE loop_id = $1`, [first.id]);
    expect(await stack.run({ ...late, id })).toMatchObject({ id, status: 'approved' });
    expect(await stack.logged(id, 'check:test', 0)).not.toContain(first.baseRun);
  });

  test('runs the base itself where it asks what fails now, and a failure then ends the sharing', async () => {
    const { loop, outage } = project();
    const first = await loop();
    writeFileSync(outage, '');
    const red = await loop({ allowFailing: true });
    rmSync(outage);
    const runs = [first, red, await loop(), await loop({ ifFailing: true })].map(({ baseRun }) => baseRun);
    expect(new Set(runs).size).toBe(4);
  });

  test('tries a check again that timed out on the base', async () => {
    const { loop } = project({}, [{ name: 'lint', run: 'sleep 60', timeout: '1s', ifBasePasses: true }]);
    expect((await loop()).baseRun).not.toBe((await loop()).baseRun);
  });

  test('runs the base itself where the rubric mounts a folder', async () => {
    const { loop } = project({ mount: [folder()] });
    expect((await loop()).baseRun).not.toBe((await loop()).baseRun);
  });

  test('counts a check that failed on the base earlier, and has been mended since', async () => {
    const world = folder({ broken: '' });
    const lint = { name: 'lint', run: `test ! -e ${world}/broken && test ! -e 2.txt`, ifBasePasses: true };
    const repo = calculator({ checks: [CHECK, lint] });
    const loop = (file: string) => stack.run({ repo, writer: `command:touch ${file}`, ...ONE_ROUND });
    expect((await loop('1.txt')).status).toBe('approved');
    rmSync(join(world, 'broken'));
    expect((await loop('2.txt')).status).toBe('escalated');
  });

  /** It has a test for each file of a folder outside, which fails unless that file is empty. A first loop has passed. */
  async function withFixtures(frontMatter: object = {}, items: string[] = []) {
    const world = folder({ a: '', b: '' });
    const each = `test(name, () => assert.equal(require('fs').readFileSync('${world}/' + name, 'utf8'), ''));`;
    const files = { 'more/each.test.js': testsOf(`for (const name of require('fs').readdirSync('${world}')) ${each}`) };
    const repo = calculator(frontMatter, items, files);
    const task = stack.script((request) => verdict(request));
    const loop = (shell: string) => stack.run({ repo, task, writer: `command:${shell}`, ...ONE_ROUND });
    expect((await loop('touch 1.txt')).status).toBe('approved');
    return { world, loop };
  }

  test('refuses no draft for a test that the base has lost since', async () => {
    const { world, loop } = await withFixtures();
    rmSync(join(world, 'b'));
    expect((await loop('touch 2.txt')).status).toBe('approved');
  });

  test.for(['rm more/each.test.js', 'true'])('passes no `%s` where the base has begun to fail', async (shell) => {
    const { world, loop } = await withFixtures({ retiredTests: 'reviewer' }, ['It is right.']);
    writeFileSync(join(world, 'b'), 'Broken');
    expect(await loop(shell)).toMatchObject({ status: 'escalated', base: { gate: 'failed' } });
  });

  test("on a landed draft takes the gate's run of it, and holds its own draft to the tests that came with it", async () => {
    const { repo, loop } = project();
    const first = await loop({ writer: `command:${NEGATE}` });
    git(repo, 'merge', '-q', '--ff-only', first.branch!);
    const next = await loop({ writer: 'command:rm more/negate.test.js' });
    expect(next).toMatchObject({ reason: 'ship', baseRun: first.draftRun, rounds: [{ retired: ['negates'] }] });
  });

  test('on a landed draft runs the base itself where that draft was built offline', async () => {
    const { repo, loop } = project({ setup: 'mkdir -p out; cat calc.js > out/built.js' });
    const first = await loop({ writer: `command:${NEGATE}`, sandbox: 'auto' });
    git(repo, 'merge', '-q', '--ff-only', first.branch!);
    expect((await loop({ sandbox: 'auto' })).baseRun).not.toBe(first.draftRun);
  });
});
