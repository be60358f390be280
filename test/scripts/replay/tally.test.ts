import { describe, expect, it } from 'vitest';
import { approvedOutcome, type Outcome, type Result, tally } from '../../../scripts/replay/report.js';

const WHOLE: Outcome = { kind: 'whole', lockfiles: [] };
const PART: Outcome = { kind: 'part', lockfiles: [], differing: ['test/add.test.js'] };
const ESCALATED: Outcome = { kind: 'not-approved', status: 'escalated', reason: 'cap', detail: null, findings: [] };

function results(count: number, fields: Partial<Result> = {}): Result[] {
  const plain = { commit: 'abc', title: 'Add', dropped: [], retired: [], durationMs: 1 };
  return Array.from({ length: count }, () => ({ ...plain, base: 'green', acts: [], outcome: WHOLE, ...fields }));
}

describe('the tally of a replay', () => {
  it('is met at 95% of the green bases, and missed below', () => {
    const escalated = results(1, { outcome: ESCALATED });
    expect(tally([...results(19), ...escalated])).toMatchObject({ percent: 95, met: true });
    expect(tally([...results(18), ...escalated]).met).toBe(false);
  });

  it('leaves other bases out of the share', () => {
    const others = [...results(2, { base: 'red' }), ...results(1, { base: 'unjudged', outcome: ESCALATED })];
    const bases = { green: 1, red: 2, unjudged: 1 };
    expect(tally([...results(1), ...others])).toMatchObject({ bases, percent: 100, met: true });
    expect(tally(others)).toMatchObject({ percent: null, met: false });
  });

  it('is missed for one approval in part, on any base', () => {
    expect(tally([...results(99), ...results(1, { base: 'red', outcome: PART })]).met).toBe(false);
  });

  it('counts approvals by what they took of the owner', () => {
    const { whole } = tally([
      ...results(1),
      ...results(2, { acts: ['allow'] }),
      ...results(3, { acts: ['ship'] }),
      ...results(4, { acts: ['allow', 'ship'] }),
    ]);
    expect(whole).toEqual({ all: 10, alone: 1, afterAllow: 2, afterShip: 3, afterBoth: 4 });
  });
});

describe('an approved commit', () => {
  it('is whole where only a lockfile was written again', () => {
    const outcome = approvedOutcome(['yarn.lock'], ['package.json', 'yarn.lock']);
    expect(outcome).toEqual({ kind: 'whole', lockfiles: ['yarn.lock'] });
  });

  it('is in part where the manifest differs too', () => {
    const outcome = approvedOutcome(['package.json', 'yarn.lock'], ['yarn.lock']);
    expect(outcome).toMatchObject({ kind: 'part', differing: ['package.json'] });
  });

  it('is in part where the change to a lockfile was lost', () => {
    expect(approvedOutcome(['yarn.lock'], ['add.js'])).toMatchObject({ kind: 'part', differing: ['yarn.lock'] });
  });
});
