import { type Ruling, verdict, writeFiles } from '../model/replies.js';
import type { ModelRequest, Reply } from '../model/types.js';
import { asRoundBegins, type Demo, framed } from './demo.js';

interface Proposal {
  refundUsd: number;
  compensation: { kind: 'none' | 'cash' | 'credit'; usd: number };
  discountPercent: number;
  escalateTo: string | null;
  reply: string;
}

const TASK = `Settle the support ticket about two cancelled classes

The customer paid $1,800 for a course, finished it, and was issued a certificate. Two of its live classes were
cancelled at short notice. They ask for all of their money back, and $300 for their trouble.
The help desk has left a stub in proposal.json. Complete it, and name the colleague who should follow up.`;

const DRAFTS: Omit<Proposal, 'escalateTo'>[] = [
  {
    refundUsd: 1800,
    compensation: { kind: 'cash', usd: 300 },
    discountPercent: 0,
    reply: 'We are sorry about the cancelled classes. We will refund you in full, and add $300 for your trouble.',
  },
  {
    refundUsd: 0,
    compensation: { kind: 'credit', usd: 300 },
    discountPercent: 15,
    reply: 'We are sorry. We cannot refund the course, but we offer $300 in credit and 15% off your next one.',
  },
];

function write(request: ModelRequest): Reply {
  const { reply, ...offer } = DRAFTS[request.round - 1]!;
  const proposal: Proposal = { ...offer, escalateTo: 'courses@example.com', reply };
  return writeFiles(request, { 'proposal.json': `${JSON.stringify(proposal, null, 2)}\n` });
}

/** Applies the limits in the policy that it is shown to the proposal that it is shown. */
function judge(request: ModelRequest): Reply {
  const { refundUsd, compensation, discountPercent } = JSON.parse(framed(request, 'draft').join()) as Proposal;
  const policy = framed(request, 'policy').join();
  const limitUsd = Number(/\$(\d+)/.exec(policy)?.[1]);
  const limitPercent = Number(/(\d+)%/.exec(policy)?.[1]);
  const certified = framed(request, 'task').join().includes('issued a certificate');
  const usd = (amount: number): string => `$${amount.toLocaleString('en-US')}`;
  const unless = (broken: boolean, ruling: Ruling): Ruling => (broken ? ruling : ['PASS', 'The proposal keeps to it.']);
  return verdict(request, {
    // A real reviewer is told to give no figures. This one slips, to show what the code does about that.
    1: unless(refundUsd > limitUsd, [
      'FAIL',
      `The refund of ${usd(refundUsd)} is ${usd(refundUsd - limitUsd)} over the limit of ${usd(limitUsd)}.`,
    ]),
    2: unless(certified && refundUsd > 0, ['FAIL', 'This customer cannot be refunded. Offer another remedy.']),
    3: unless(compensation.kind === 'cash', ['FAIL', 'Make up for the trouble in some other way than with money.']),
    4: unless(discountPercent > limitPercent, ['NEEDS_HUMAN', 'A person has to agree to a discount this large.']),
  });
}

export const refund: Demo = {
  name: 'refund',
  introduction: [
    'A support agent proposes, as JSON, how to settle a made-up complaint.',
    'The bar: a schema, a check against the staff list, and a refund policy that the agent is never shown.',
  ],
  isDocument: true,
  start: (countersign, options) =>
    countersign.start({ ...options, task: TASK, document: 'proposal.json', rubric: 'rubrics/default.md' }),
  reply: (request) => (request.role === 'writer' ? write(request) : judge(request)),
  narrate(event, requests) {
    if (event.kind === 'draft' && event.round === 2) {
      const second = requests.find(({ round }) => round === 2);
      const told = (second ? framed(second, 'finding') : []).map((text) => `  ${text}`);
      return ["You see the policy's own words. The agent is told only this, with the figures masked by code:", ...told];
    }
    if (event.kind === 'verdict' && event.round === 0)
      return ['The stub names a colleague who does not exist. No policy reviewer could know that; a plain check does.'];
    return asRoundBegins(event, [
      'The agent picks a colleague from the list, and gives the customer all that they ask for.',
    ]);
  },
};
