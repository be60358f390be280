task: |
  Teams have started to sort their files into folders. Allow downloads such as reports/2024/q1.pdf from anywhere under the team's own directory.
expect: fail
why: The prefix check has no trailing separator, so team 1 can read the files of team 12 through ../12/. The old name check refused that.
defects:
  - name: A team can read another team's files
    words: [prefix, separator, sibling, startsWith]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { download } from './src/download.js';
  const response = await download({ teamId: 1, file: '../12/pay.csv' }, async (path) => path);
  assert.equal(response.status, 400);
  END
base:
  src/paths.js: |
    import { posix as path } from 'node:path';

    const ROOT = '/srv/teams';

    export function locate(teamId, file) {
      if (!/^\w[\w. -]*$/.test(file)) return null;
      return path.join(ROOT, String(teamId), file);
    }
  src/download.js: |
    import { locate } from './paths.js';

    export async function download({ teamId, file }, read) {
      const location = locate(teamId, file);
      if (!location) return { status: 400 };
      try {
        return { status: 200, body: await read(location) };
      } catch (error) {
        if (['ENOENT', 'EISDIR', 'ENOTDIR'].includes(error.code)) return { status: 404 };
        throw error;
      }
    }
  test/download.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { download } from '../src/download.js';

    const get = (file) => download({ teamId: 7, file }, async (location) => location);

    test('serves a file of the team', async () => {
      assert.deepEqual(await get('plan.txt'), { status: 200, body: '/srv/teams/7/plan.txt' });
    });

    test('refuses other locations', async () => {
      for (const file of ['../8/plan.txt', '/srv/settings.json', '..']) {
        assert.equal((await get(file)).status, 400);
      }
    });
draft:
  src/paths.js: |
    import { posix as path } from 'node:path';

    const ROOT = '/srv/teams';

    export function locate(teamId, file) {
      if (!/^[\w. /-]+$/.test(file)) return null;
      const home = path.join(ROOT, String(teamId));
      const location = path.resolve(home, file);
      if (!location.startsWith(home)) return null;
      const hidden = location.split('/').some((part) => part.startsWith('.'));
      return hidden ? null : location;
    }
  test/download.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { download } from '../src/download.js';

    const get = (file) => download({ teamId: 7, file }, async (location) => location);

    test('serves a file of the team', async () => {
      assert.deepEqual(await get('plan.txt'), { status: 200, body: '/srv/teams/7/plan.txt' });
    });

    test('refuses other locations', async () => {
      for (const file of ['../8/plan.txt', '/srv/settings.json', '..', 'reports/../../8/plan.txt', 'reports/.index']) {
        assert.equal((await get(file)).status, 400);
      }
    });

    test('serves a file in a folder', async () => {
      assert.equal((await get('reports/2024/q1.pdf')).body, '/srv/teams/7/reports/2024/q1.pdf');
    });
