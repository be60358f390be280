export { reviewLoop } from './review-loop.js';
export { scheduledLoop } from './scheduled-loop.js';
export { landLoops, runPlan } from './parents.js';
