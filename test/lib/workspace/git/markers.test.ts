import { expect, test } from 'vitest';
import { leftoverMarkers } from '../../../../lib/workspace/git/markers.js';

const conflict = (ours: string) => `${'<'.repeat(7)} HEAD\n${ours}\n${'='.repeat(7)}\nb\n${'>'.repeat(7)} topic\n`;
const [OPENS, CLOSES] = ['<'.repeat(7), '>'.repeat(7)];

test.for<[string, string[], string, boolean]>([
  ['an edited example', [conflict('a')], conflict('aa'), false],
  ['a second conflict with the same labels', [conflict('a')], conflict('a') + conflict('x'), true],
  [
    'the same, where two earlier forms each had one',
    [conflict('a'), conflict('b')],
    conflict('a') + conflict('x'),
    true,
  ],
  ['a conflict without its divider', [], `${OPENS} Updated upstream\na\n${CLOSES} Stashed changes\n`, true],
  ["a remote's branch alone", [], `b\n${CLOSES} origin/main\n`, true],
  ['an opening alone', [], `${OPENS} mine\n`, true],
  ['a local branch alone', [], `b\n${CLOSES} main\n`, true],
  ['a heading and a deep quotation', [], `Install\n${'='.repeat(7)}\n\n${CLOSES} I said so\n`, false],
  ['a deep quotation', [], `${CLOSES} Thanks, that works.\n`, false],
])('%s', async ([, before, after, isFound]) => {
  const changes = {
    files: [{ path: 'a', file: { mode: '100644' as const, blob: 'x' } }],
    blobs: new Map([['x', Buffer.from(after)]]),
  };
  const found = await leftoverMarkers(changes, {
    earlierForms: async () => before.map((text) => Buffer.from(text)),
    attributesOf: async () => new Map(),
  });
  expect(found.length > 0).toBe(isFound);
});

test.for([
  ['a', ['new']],
  ['other', ['edited']],
] as const)('a deleted file excuses its own conflict once, and no other: %s', async ([inEdited, wanted]) => {
  const at = (path: string) => ({ path, file: { mode: '100644' as const, blob: path } });
  const files = [at('edited'), at('new'), { path: 'old', file: null }];
  const blobs = new Map([
    ['edited', Buffer.from(conflict(inEdited))],
    ['new', Buffer.from(conflict('a'))],
  ]);
  const found = await leftoverMarkers(
    { files, blobs },
    {
      // A follow-up gives a new file an empty earlier form.
      earlierForms: async (path) => [Buffer.from(path === 'old' ? conflict('a') : '')],
      attributesOf: async () => new Map(),
    },
  );
  expect(found.map(({ path }) => path)).toEqual(wanted);
});

test.for([
  ['has the same conflict', '', true],
  ['has taken in its text too', 'An example:\n', false],
] as const)('beside a deleted file, an old file that %s', async ([, around, isFound]) => {
  const files = [
    { path: 'kept', file: { mode: '100644' as const, blob: 'x' } },
    { path: 'old', file: null },
  ];
  const earlier = { kept: 'mine\n', old: `An example:\n${conflict('a')}` };
  const found = await leftoverMarkers(
    { files, blobs: new Map([['x', Buffer.from(`mine\n${around}${conflict('a')}`)]]) },
    { earlierForms: async (path) => [Buffer.from(earlier[path])], attributesOf: async () => new Map() },
  );
  expect(found.length > 0).toBe(isFound);
});
