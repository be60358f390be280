import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { maskReason } from '../../../lib/judging/mask.js';

/** The writer has seen every word, so only the policy can be why something is masked. */
const maskSeen = (reason: string, policy: string): string => maskReason(reason, { policy, visible: reason });

const SAME_FIGURE = [
  ['50,000', '50000', '50 000', '50k', '0.5 lakh', '5e4', 'fifty thousand', 'half a lakh', '50.000', '५०,०००', '٥٠٠٠٠'],
  ['50000', '50,000.00', '50.000,00', "50'000", 'Fifty-Thousand', '50 grand', '½ lakh', '五万', '0.05M', '50 हज़ार'],
  ['1,00,000', 'one lakh', 'a hundred thousand', '100K', '1 00 000', '1L'],
  ['25%', '0.25', 'a quarter', 'twenty-five per cent', '1/4', '¼', 'one fourth', '.25', '25 percent'],
  ['250000', 'two and a half lakh', 'a quarter of a million', '2 lakh 50 thousand', 'two point five lakh'],
  ['150', 'one hundred and fifty', 'a hundred fifty'],
  ['21', 'twenty-first', 'twenty one'],
];

describe("a policy reviewer's reason", () => {
  it.each(SAME_FIGURE)('loses %s however either side spells it', (...spellings) => {
    const pairs = spellings.flatMap((secret) => spellings.map((spoken) => ({ secret, spoken })));
    const leaks = pairs.filter(
      ({ secret, spoken }) => maskSeen(`Over ${spoken}.`, `- Cap: ${secret}.`) !== 'Over [withheld].',
    );
    expect(leaks).toEqual([]);
  });

  it('loses a figure behind a currency', () => {
    expect(maskSeen('₹50,000, $50k, Rs.50000 or INR50000', '- At most 50000.')).toBe(
      '₹[withheld], $[withheld], Rs.[withheld] or INR[withheld]',
    );
  });

  it("keeps the draft's own figures, and loses those that would give the limit away", () => {
    const known = { policy: '1. Refund at most 50,000.', visible: '{"amount": 62000, "seats": 12}' };
    expect(maskReason('62,000 is 12,000 over the limit, or twelve thousand.', known)).toBe(
      '62,000 is [withheld] over the limit, or [withheld].',
    );
  });

  it("loses the draft's own figures too where the policy has one that is no plain numeral", () => {
    expect(maskSeen('62,000 or 15% is too much.', '- At most 50,000 or 25%.')).toBe('62,000 or 15% is too much.');
    expect(maskSeen('62,000 is too much.', '- At most fifty thousand.')).toBe('[withheld] is too much.');
  });

  it('loses a numeral that the writer has seen only as part of a longer figure', () => {
    expect(maskReason('Over 50.', { policy: '', visible: '50k, 50 thousand, 1/50' })).toBe('Over [withheld].');
  });

  it('keeps list numbers and words that only look like figures', () => {
    const reason = 'No one approved 2 refunds to a third party in the last quarter, a second time.';
    expect(maskReason(reason, { policy: '1. Ask.\n2. No one pays.', visible: '2 refunds' })).toBe(reason);
  });

  it('loses a figure that begins a wrapped line of the policy', () => {
    expect(maskSeen('Over 500.', '1. Never more than\n   500. Ask first.')).toBe('Over [withheld].');
  });

  it('loses six words in a row from the policy, but not five', () => {
    const policy = '- **Never** refund after a certificate\n  was issued.';
    expect(maskSeen('Rule: "never refund after a certificate was issued".', policy)).toBe('Rule: "[withheld]".');
    expect(maskSeen('No refund after a certificate was sent.', policy)).not.toContain('withheld');
  });

  const spelled = (n: number): fc.Arbitrary<string> =>
    fc.constantFrom(
      ...['en-US', 'en-IN', 'de-DE', 'fr-FR', 'de-CH', 'ar-EG', 'bn-BD'].map((locale) => n.toLocaleString(locale)),
      String(n),
      n.toExponential(),
      `${n / 1000} thousand`,
      `${n / 100_000} lakh`,
    );

  it("never keeps the policy's figure, in any notation", () => {
    const pairs = fc.integer({ min: 1, max: 1e9 }).chain((n) => fc.tuple(spelled(n), spelled(n)));
    const property = fc.property(pairs, ([secret, spoken]) => {
      expect(maskSeen(`It is over ${spoken}, sadly.`, `- Cap: ${secret}.`)).toBe('It is over [withheld], sadly.');
    });
    fc.assert(property, { seed: 7, numRuns: 1000 });
  });

  it('never keeps a digit where the writer has seen none', () => {
    const unit = fc.oneof(
      fc.constantFrom(...'0159.,/e- %k'.split(''), '٣', '²'),
      fc.string({ unit: 'binary', maxLength: 1 }),
    );
    const property = fc.property(fc.string({ unit }), (reason) => {
      expect(maskReason(reason, { policy: '', visible: '' })).not.toMatch(/\p{N}/u);
    });
    fc.assert(property, { seed: 7, numRuns: 1000 });
  });
});
