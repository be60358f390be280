// Whether a colleague exists is a fact to look up, not a matter for a reviewer's judgement.
import { readFileSync } from 'node:fs';

const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
const staff = read('.rubric/staff.json');
const { escalateTo } = read('proposal.json');

if (escalateTo !== null && !staff.includes(escalateTo)) {
  console.error(`${escalateTo} is not on the staff list: ${staff.join(', ')}`);
  process.exit(1);
}
