/** The parts of a request that some gateways and older models refuse, and that a step can do without. */
export const EXTRAS = {
  format: {
    refusal: /output_config(?!\.effort)|output_format|structured.output|json_schema/i,
    loss: 'output_config.format, so only the prompt asks for the JSON',
  },
  effort: {
    refusal: /output_config(?!\.format)|effort/i,
    loss: 'output_config.effort, so it works at its own default effort',
  },
  thinking: {
    refusal: /thinking(?!.{0,2}block)/i,
    loss: 'adaptive thinking, so the log may show no narration',
  },
  eagerInput: {
    refusal: /eager_input_streaming/,
    loss: 'eager_input_streaming, so a large edit may be silent for longer than COUNTERSIGN_MODEL_SILENCE',
  },
};

export type Extra = keyof typeof EXTRAS;

/** Which of the `sent` extras a provider's error message complains about. */
export function refusedExtras(said: string, sent: Extra[]): Extra[] {
  // The error is about one message, such as a thinking block with a stale signature, and not about an extra.
  if (/messages[.[]\d/.test(said)) return [];
  return sent.filter((extra) => EXTRAS[extra].refusal.test(said));
}
