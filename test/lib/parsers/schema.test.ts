import { expect, it } from 'vitest';
import { schemaProblems } from '../../../lib/rubric/parser/schema.js';

const refund = {
  type: 'object',
  required: ['amount'],
  additionalProperties: false,
  properties: { amount: { type: 'number' }, kind: { enum: ['cash', 'credit'] }, to: { format: 'email' } },
};

it.each([
  undefined,
  'http://json-schema.org/draft-07/schema#',
  'https://json-schema.org/draft/2019-09/schema',
  'https://json-schema.org/draft/2020-12/schema',
])('tells the writer everything that is wrong, under the draft %s', async ($schema) => {
  const schema = JSON.stringify({ $schema, ...refund });
  expect(await schemaProblems(schema, '{"amount": 5}')).toEqual([]);
  expect(await schemaProblems(schema, '{"kind": "gold", "to": "ana", "note": 1}')).toEqual([
    "The document must have required property 'amount'.",
    'The document must not have the property "note".',
    '/kind must be "cash" or "credit", but is "gold".',
    '/to must match format "email", but is "ana".',
  ]);
});

it('fails a document that is not JSON', async () => {
  expect(await schemaProblems('true', '```json\n{}\n```')).toEqual([expect.stringMatching(/not valid JSON/)]);
});
