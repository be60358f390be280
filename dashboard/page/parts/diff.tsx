import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { count } from '../words.js';
import { type DiffFile, type DiffLine, parsePatch } from './patch.js';
import { Empty } from './states.js';
import { Fold } from './text.js';

const FILES_OPEN = 12;
const LINES_AT_ONCE = 500;
const SIGNS: Record<DiffLine['kind'], string> = { added: '+', removed: '−', same: '', note: '' };

export function Diff({ patch }: { patch: string }): JSX.Element {
  const files = useMemo(() => parsePatch(patch), [patch]);
  if (files.length === 0) return <Empty title="No difference" />;
  return (
    <div class="stack tight">
      {files.map((file, i) => {
        const total = (kind: DiffLine['kind']): string => count(file.lines.filter((line) => line.kind === kind).length);
        const summary = (
          <>
            <code>{file.path}</code>
            <span class="good">+{total('added')}</span>
            <span class="bad">−{total('removed')}</span>
          </>
        );
        return (
          <Fold key={file.path} open={i < FILES_OPEN} summary={summary}>
            <Lines {...file} />
          </Fold>
        );
      })}
    </div>
  );
}

function Lines({ lines }: DiffFile): JSX.Element {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  return (
    <>
      <table class="diff">
        <tbody>
          {lines.slice(0, shown).map(({ kind, before, after, text }) => (
            <tr class={kind}>
              <td>{before}</td>
              <td>{after}</td>
              <td>{SIGNS[kind]}</td>
              <td>{text}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {lines.length > shown && (
        <button class="more" onClick={() => setShown(shown * 4)}>
          Show more ({count(lines.length - shown)} lines are left)
        </button>
      )}
    </>
  );
}
