import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bubblewrapArgs, linkedFile } from '../../../lib/workspace/sandbox/sandbox.js';
import { folder } from '../../support/files.js';
import { need } from '../../support/needs.js';

test.each([
  '../run/NetworkManager/resolv.conf',
  '../var-run/NetworkManager/resolv.conf',
  '../run/current',
  'manager/resolv.conf',
])('a resolv.conf that links to %s can be read in the sandbox, and nothing beside it', (target) => {
  need('bubblewrap');
  const root = folder({
    'etc/hosts': '',
    'run/NetworkManager/resolv.conf': 'nameserver\n',
    'run/NetworkManager/key': '',
  });
  const links = {
    'var-run': 'run',
    'run/current': 'NetworkManager/resolv.conf',
    'etc/manager': '../run/NetworkManager',
    'etc/resolv.conf': target,
  };
  for (const [path, to] of Object.entries(links)) symlinkSync(to, join(root, path));
  const [etc, link] = [join(root, 'etc'), join(root, 'etc/resolv.conf')];
  const args = bubblewrapArgs({
    mounts: [{ kind: 'read', from: etc, to: etc }, ...linkedFile(link, (path) => path.startsWith(etc))],
    network: true,
  });
  const seen = execFileSync('bwrap', [...args, 'sh', '-c', 'cat "$1"; find "$0" -name key', root, link]);
  expect(seen.toString()).toBe('nameserver\n');
});
