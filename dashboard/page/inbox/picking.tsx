import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { LoopSummary } from '../../../lib/views/loop.js';
import type { Picking } from '../parts/lists.js';
import { count, isForPerson } from '../words.js';
import { JOINT_ACTS, type JointAct, Several } from './several.js';

/** Ticks among the loops on the screen, and the bar that acts on those that are ticked. */
export function usePicking(loops: LoopSummary[]): { picking: Picking; bar: JSX.Element } {
  const [ticked, setTicked] = useState<string[]>([]);
  const [chosen, choose] = useState<{ act: JointAct; ids: string[] } | null>(null);
  const open = loops.filter((loop) => loop.open);
  const ids = open.map(({ id }) => id).filter((id) => ticked.includes(id));
  const waiting = open.filter(isForPerson).map(({ id }) => id);
  const all = waiting.length > 0 ? waiting : open.map(({ id }) => id);
  const hasAll = all.every((id) => ids.includes(id));
  const untick = (gone: string[]): void => setTicked((now) => now.filter((id) => !gone.includes(id)));

  const picking: Picking = {
    has: (id) => ids.includes(id),
    toggle: (id) => (ids.includes(id) ? untick([id]) : setTicked([...ids, id])),
  };
  const bar = (
    <>
      {open.length > 0 && (
        <section class={`card joint ${ids.length > 0 ? 'picked' : ''}`} aria-label="Picked">
          <label>
            <input type="checkbox" checked={hasAll} onChange={() => setTicked(hasAll ? [] : all)} />
            {waiting.length > 0 ? 'Pick all that need a person' : 'Pick all that are open'}
          </label>
          {ids.length > 0 && <span class="muted">{count(ids.length)} picked</span>}
          <div class="offers">
            {JOINT_ACTS.map((act) => (
              <button
                class={act.style === 'primary' && ids.length > 0 ? 'primary' : ''}
                disabled={ids.length === 0}
                onClick={() => choose({ act, ids })}
              >
                {act.label}
              </button>
            ))}
          </div>
        </section>
      )}
      {chosen && <Several {...chosen} onSent={untick} onClose={() => choose(null)} />}
    </>
  );
  return { picking, bar };
}
