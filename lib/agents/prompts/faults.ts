import { frame, lines, section } from './prompt.js';

/** Says why earlier answers could not be read. It omits the answers, so that the model does not copy one. */
export function faultsSection(faults: string[] = []): string | null {
  if (faults.length === 0) return null;
  const numbered = faults.map((fault, i) => `Answer ${i + 1}: ${fault}`);
  return section(
    'Earlier answers could not be read',
    'You have been asked this before. What was wrong concerns the form of the answer, and says nothing of the work:',
    frame('faults', lines(numbered.slice(-5))),
    'Answer in full again, as one JSON object of the shape that you were given, with no other text.',
  );
}
