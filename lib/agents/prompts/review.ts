import type { ReviewRequest } from '../agent.js';
import { policyPrompt } from './policy.js';
import type { Prompt } from './prompt.js';
import { reviewerPrompt } from './reviewer.js';

/** Neither says which round it is, or what was said before: the last draft meets the same judge as the first. */
export function reviewPrompt(request: ReviewRequest): Prompt {
  return request.role === 'policy' ? policyPrompt(request) : reviewerPrompt(request);
}
