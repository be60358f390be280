import { waitForLanding } from '../../client/landings.js';
import type { LandOptions } from '../../lib/types/options.js';
import { EXIT, exitCodeOfLanding } from '../exit.js';
import { landingLines } from '../render/landing.js';
import type { Action, Terminal } from '../terminal.js';

export const land: Action<[string[]], LandOptions> = async (terminal, [ids], options) => {
  const landing = await (await terminal.library()).land(ids, { ...options, detach: true });
  if (!options.detach) return followLanding(terminal, landing.id);
  terminal.result(landing, landingLines(landing));
  return EXIT.ok;
};

export async function followLanding(terminal: Terminal, id: string): Promise<number> {
  terminal.progress(
    `The landing ${id} has begun. It goes on if you leave: \`countersign wait ${id}\` follows it again.`,
  );
  const landing = await waitForLanding(await terminal.connection(), id, ({ detail }) =>
    terminal.progress(`  ${detail}`),
  );
  terminal.result(landing, ['', ...landingLines(landing)]);
  return exitCodeOfLanding(landing);
}
