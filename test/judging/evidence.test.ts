import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import {
  answerRepository,
  type Files,
  folder,
  OWNER,
  printVerdict,
  repository,
  SOLVE,
  writeFiles as put,
  writerOf,
} from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

function png(width: number): Buffer {
  const u32 = (n: number) => Buffer.from(new Uint32Array([n]).buffer).reverse();
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return [u32(data.length), body, u32(crc32(body))];
  };
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    ...chunk('IHDR', Buffer.concat([u32(width), u32(1), Buffer.from([8, 0, 0, 0, 0])])),
    ...chunk('IDAT', deflateSync(Buffer.alloc(width + 1))),
    ...chunk('IEND', Buffer.alloc(0)),
  ]);
}

const NOTE = 'echo "it shows $(cat answer.txt)" > "$OUT/note.txt"';
const script = (shell: string) => `OUT=$COUNTERSIGN_EVIDENCE\n${shell}\n`;

function capturing(shell: string, items = ['It fades.'], files: Files = {}) {
  const evidence = { run: 'bash .rubric/capture.sh', files: ['capture.sh'] };
  return answerRepository({ evidence }, items, { 'rubrics/capture.sh': script(shell), ...files });
}

const PASSES = `command:${printVerdict(['PASS'])}`;

describe.concurrent('evidence', () => {
  test('is captured once the gate passes, and reaches the reviewer as images and text that a verdict cites', async () => {
    const task = stack.script((request) => verdict(request, { 1: ['PASS', 'It fades.', ['shot.png']] }));
    const repo = capturing(`${NOTE}; cp shot.png "$OUT"; printf '\\0\\1' > "$OUT/core"`, undefined, {
      'shot.png': png(3),
    });
    const loop = await stack.run({ task, repo, writer: writerOf('echo 41 > answer.txt', SOLVE) });

    expect(loop.status).toBe('approved');
    expect(loop.rounds.map(({ evidence }) => evidence.map(({ name }) => name))).toEqual([[], ['note.txt', 'shot.png']]);
    expect(loop.rounds[1].items[0].evidence).toEqual(['shot.png']);
    expect(loop.warnings.join()).toContain('left out: core');
    const [{ images, prompt }] = stack.calls(task, 'reviewer');
    expect(images).toEqual([{ name: 'shot.png', mediaType: 'image/png', content: png(3) }]);
    expect(prompt).toContain('it shows 42');
  });

  test('that does not exist cannot be cited for a pass', async () => {
    const task = stack.script((request) =>
      stack.calls(task).length === 1
        ? verdict(request, { 1: ['PASS', 'It fades.', ['imagined.png']] })
        : verdict(request, { 1: ['FAIL', 'It cuts.', ['note.txt']] }),
    );
    const loop = await stack.run({ task, repo: capturing(NOTE), writer: writerOf(SOLVE), maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ items: [{ status: 'FAIL' }] }] });
  });

  test('draws a warning at the start where the script is not among the files', async () => {
    const repo = answerRepository({ evidence: { run: 'bash capture.sh' } }, ['It fades.'], {
      'capture.sh': script(NOTE),
    });
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), reviewer: PASSES });
    expect((await handle.status()).warnings.join()).toMatch(/capture\.sh.*mending it would change nothing/);
    expect((await handle.wait()).status).toBe('approved');
  });

  test.for([
    ['no file', 'true', 'wrote no image or text'],
    ['only a link', 'ln -s "$PWD/answer.txt" "$OUT/link.txt"', 'wrote no image or text'],
    ['too many images', 'for i in $(seq 21); do cp small.png "$OUT/$i.png"; done', 'over 20 images'],
    ['too large an image', 'cp wide.png "$OUT"', 'wide.png is over 2000 pixels'],
    ['too many files', 'for i in $(seq 101); do echo x > "$OUT/$i"; done', 'over 100 files'],
    ['too long a text', 'seq 50000 > "$OUT/long.txt"', 'long.txt is over 200 KiB'],
    ['too many bytes', 'head -c 21000000 /dev/zero > "$OUT/dump"', 'over 20 MiB'],
  ])('of %s is refused, not cut in silence', async ([, shell, problem]) => {
    const repo = capturing(shell, undefined, { 'small.png': png(1), 'wide.png': png(2001) });
    const loop = await stack.run({ repo, writer: writerOf(SOLVE), reviewer: PASSES });
    expect(loop).toMatchObject({ status: 'waiting', reason: 'error', detail: expect.stringContaining(problem) });
  });
});

describe.concurrent('a BLOCKED item', () => {
  test('beside a FAIL leaves the writer another round, and is not held against it', async () => {
    const task = stack.script((request) => {
      if (request.role === 'writer') return writeFiles(request, { 'answer.txt': '42\n', r: `round-${request.round}` });
      const blocked = { 2: ['BLOCKED', 'The capture has to scroll.'] } as any;
      return verdict(request, request.prompt.includes('round-1') ? { ...blocked, 1: ['FAIL', 'It cuts.'] } : blocked);
    });
    const loop = await stack.run({ task, repo: capturing(NOTE, ['It fades.', 'It scrolls back.']) });

    expect(loop).toMatchObject({ status: 'waiting', reason: 'evidence', round: 2, branch: null });
    expect(loop.detail).toContain('The capture has to scroll.');
    expect(loop.rounds[1]).toMatchObject({ passed: false, findings: [] });
    const told = stack.calls(task, 'writer').at(-1)!.prompt;
    expect(told).toContain('It cuts.');
    expect(told).not.toContain('has to scroll');
    expect((await stack.cli(['wait', loop.id])).code).toBe(3);
  });

  test('is captured and reviewed again on a retry, and no round is used', async () => {
    const task = stack.script((request) =>
      verdict(request, stack.calls(task).length === 1 ? { 1: ['BLOCKED', 'The frame is blurred.'] } : {}),
    );
    const repo = capturing('echo "take $RANDOM$RANDOM" > "$OUT/note.txt"');
    const handle = await stack.start({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 });
    expect((await handle.wait()).reason).toBe('evidence');
    await handle.retry();

    expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
    const takes = stack.calls(task).map(({ prompt }) => /take \d+/.exec(prompt)![0]);
    expect(new Set(takes).size).toBe(2);
    expect(stack.calls(task)[1].raw).not.toContain('blurred');
  });

  test('is settled on the same draft, even at the cap, once an owner approves a mended capture', async () => {
    const task = stack.script((request) =>
      verdict(request, request.prompt.includes('scrolled down') ? {} : { 1: ['BLOCKED', 'It never scrolled.'] }),
    );
    const repo = capturing(NOTE);
    const handle = await stack.start({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 });
    const blocked = await handle.wait();
    expect(blocked.reason).toBe('evidence');

    put(repo, { 'rubrics/capture.sh': script('echo "scrolled down" > "$OUT/note.txt"') });
    await stack.when(handle.id, ({ reason }) => reason === 'rubric');
    await stack.countersign.rubric(join(repo, 'rubrics/default.md')).approve({ as: OWNER });
    const loop = await stack.when(handle.id, ({ open }) => !open);
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ n: 1, draft: blocked.rounds[0].draft }] });
    expect(loop.rubric.version).not.toBe(blocked.rubric.version);
  });
});

describe.concurrent('a capture that fails', () => {
  test('on the draft alone is a finding for the writer, and no reviewer is paid', async () => {
    const task = stack.script((request) => verdict(request));
    const repo = capturing(`if test -f broken; then echo 'the page threw'; exit 1; fi; ${NOTE}`);
    const loop = await stack.run({ task, repo, writer: writerOf(`${SOLVE}; touch broken`, 'rm broken') });

    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds[0].findings).toMatchObject([{ id: 'evidence', blocking: true }]);
    expect(await stack.logged(loop.id, 'writer', 2)).toContain('the page threw');
    expect(stack.calls(task)).toHaveLength(1);
  });

  test('on the base too waits for a person, and uses no round once it is mended', async () => {
    const repo = capturing('echo "no browser"; exit 1');
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), reviewer: PASSES });
    expect(await handle.wait()).toMatchObject({
      reason: 'error',
      detail: expect.stringMatching(/base too.*no browser/s),
      rounds: [{ findings: [] }],
    });

    put(repo, { 'rubrics/capture.sh': script(NOTE) });
    await stack.countersign.rubric(join(repo, 'rubrics/default.md')).approve({ as: OWNER });
    expect(await stack.when(handle.id, ({ open }) => !open)).toMatchObject({ status: 'approved', resultRound: 1 });
  });
});

describe.concurrent('the built-in rubric', () => {
  test('ui shows the reviewer the page at two widths, with its errors and unnamed controls', async () => {
    const page = '<h1>Tickets</h1><button></button><script>console.error("the cart broke")</script>';
    const task = stack.script((request) =>
      request.role === 'writer' ? writeFiles(request, { 'index.html': page }) : verdict(request),
    );
    const loop = await stack.run({ task, repo: repository({ 'index.html': '<h1>Soon</h1>' }), rubric: 'ui' });

    expect(loop.status).toBe('approved');
    expect(loop.warnings.join()).not.toContain('capture');
    const [{ images, prompt }] = stack.calls(task, 'reviewer');
    expect(images.map(({ content }) => content.readUInt32BE(16))).toEqual([1280, 390]);
    expect(prompt).toMatch(/Errors:\nthe cart broke.*button: \(no name\).*Text:\nTickets/s);
  });

  test('document judges a document that has no rubric of its own', async () => {
    const task = stack.script((request) => {
      if (request.role === 'writer') return writeFiles(request, { 'memo.md': request.round === 1 ? 'TBC' : 'Noon.\n' });
      return verdict(request, request.prompt.includes('TBC') ? { 2: ['FAIL', 'A placeholder.'] } : {});
    });
    const loop = await stack.run({ task, document: join(folder(), 'memo.md') });
    expect(loop).toMatchObject({
      status: 'approved',
      resultRound: 2,
      output: 'Noon.\n',
      rubric: { label: 'document' },
    });
    expect(loop.rounds[0].findings[0].forWriter).toContain('It is finished');
  });
});
