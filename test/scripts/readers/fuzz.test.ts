import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../../lib/common/package.js';
import { READERS } from '../../../scripts/readers/readers.js';

test.for(READERS)(
  '$name: the sample that the fuzzer starts from is read, and not refused',
  async ({ read, sample }) => {
    await expect((async () => read(sample(3)))()).resolves.not.toBeNull();
  },
);

test('no bent text crashes a reader, or takes it past the cap on time or memory', { timeout: 300_000 }, async () => {
  const args = [packagePath('dist/scripts/readers/fuzz.js'), '--runs', '10', '--seed', '1'];
  const { stdout } = await execa(process.execPath, args, { reject: false });
  expect(stdout).toBe(`Seed 1: ${READERS.length} readers, 10 texts each, 0 with a fault.`);
});
