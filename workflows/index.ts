export { reviewLoop } from './review-loop.js';
export { rubricEdit } from './rubric-edit.js';
export { landLoops } from './landing.js';
export { runPlan } from './plan.js';
export { scheduledLoop } from './scheduled-loop.js';
export { sendWebhook } from './webhook.js';
export { postFindings, watchPullRequest } from './pull-request.js';
