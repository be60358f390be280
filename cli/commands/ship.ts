import { roundOf } from '../../client/acts.js';
import type { ShipOptions } from '../../client/api.js';
import { readLoop } from '../../client/loops.js';
import { InputError } from '../../lib/common/errors.js';
import { exitCodeOf, exitCodeOfActs } from '../exit.js';
import { actLine } from '../render/events.js';
import { outcomeLines } from '../render/loop.js';
import type { Action, Line } from '../terminal.js';

export const ship: Action<[string[]], ShipOptions> = async (terminal, [ids], options) => {
  if (options.message !== undefined && ids.length > 1)
    throw new InputError('--message is for one commit. Ship one loop at a time.');
  const countersign = await terminal.library();
  const handles = ids.map((id) => countersign.get(id));
  // A wrong id or round ships nothing at all.
  for (const loop of await Promise.all(handles.map((handle) => handle.status())))
    if (options.round !== undefined) roundOf(loop, options.round);

  const results = await Promise.all(
    handles.map(async (handle) => {
      const act = await handle.ship(options);
      return { ...act, loop: await (act.accepted ? handle.wait() : readLoop(await terminal.connection(), handle.id)) };
    }),
  );
  const lines = results.flatMap(({ loop, ...act }): Line[] =>
    act.accepted ? outcomeLines(loop) : [[`${loop.id}: `, ...actLine(act)]],
  );
  terminal.result(ids.length === 1 ? results[0] : results, lines);
  // An accepted act whose delivery failed must not let `ship && git merge` go on.
  return Math.max(
    exitCodeOfActs(results),
    exitCodeOf(results.filter(({ accepted }) => accepted).map(({ loop }) => loop)),
  );
};
