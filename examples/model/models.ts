import type { Body } from './types.js';

export const MODELS = [
  'claude-opus-5-6',
  'claude-opus-5-5',
  'claude-sonnet-5-6',
  'claude-sonnet-5-5',
  'claude-haiku-5-5',
  'claude-haiku-4-5',
  'claude-fable-5-2',
];
const NEED_RETENTION = ['claude-opus-5-6', 'claude-fable-5-2'];
const BEFORE_ADAPTIVE_THINKING = ['claude-haiku-4-5'];

/** How the simulated account or gateway behaves. */
export interface Provider {
  /** False is an organisation without 30-day data retention. */
  retention?: boolean;
  /** A gateway that refuses these fields of a request, or of a tool. */
  unknownFields?: string[];
}

/** Why this model, at this provider, would answer 400. */
export function* modelFaults(body: Body, { retention = true, unknownFields = [] }: Provider): Generator<string> {
  for (const field of unknownFields) {
    if (field in body) yield `${field}: Extra inputs are not permitted`;
    const tool = (body.tools ?? []).findIndex((one) => field in one);
    if (tool >= 0) yield `tools.${tool}.custom.${field}: Extra inputs are not permitted`;
  }
  if (!retention && NEED_RETENTION.includes(body.model)) {
    yield 'In order to access this model, your organization or workspace must have data retention enabled.';
  }
  if (!BEFORE_ADAPTIVE_THINKING.includes(body.model)) return;
  if (body.thinking?.type === 'adaptive') yield 'adaptive thinking is not supported on this model';
  if (body.output_config?.effort) yield 'This model does not support the effort parameter.';
}
