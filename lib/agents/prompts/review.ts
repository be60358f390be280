import type { ReviewRequest } from '../agent.js';
import { policyPrompt } from './policy.js';
import type { Prompt } from './prompt.js';
import { reviewerPrompt } from './reviewer.js';

/** Neither prompt gives the round or earlier verdicts, so the last draft is judged as strictly as the first. */
export function reviewPrompt(request: ReviewRequest): Prompt {
  return request.role === 'policy' ? policyPrompt(request) : reviewerPrompt(request);
}
