import type { ComponentChildren, JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { plural } from '../../../lib/common/text.js';
import { count } from '../words.js';
import { type DiffFile, type DiffLine, parsePatch } from './patch.js';
import { Empty, Fold } from './text.js';

const FILES_OPEN = 12;
const LINES_AT_ONCE = 500;
const SIGNS: Record<DiffLine['kind'], string> = { added: '+', removed: '−', same: '', note: '' };

/** A finding, to be shown at its line of the newer side. */
export interface Remark {
  file: string;
  line: number | null;
  blocking: boolean;
  content: ComponentChildren;
}

/** With `only`, the other files of the patch are left out. */
export function Diff({
  patch,
  remarks = [],
  only,
}: {
  patch: string;
  remarks?: Remark[];
  only?: string[];
}): JSX.Element {
  const all = useMemo(() => parsePatch(patch), [patch]);
  const files = only ? all.filter(({ path }) => only.includes(path)) : all;
  if (files.length === 0) return <Empty title="No difference" />;
  const elsewhere = remarks.filter((remark) => !files.some(({ path }) => path === remark.file));
  return (
    <div class="stack tight">
      <Remarks remarks={elsewhere} />
      {files.map((file, i) => {
        const own = remarks.filter((remark) => remark.file === file.path);
        const total = (kind: DiffLine['kind']): string => count(file.lines.filter((line) => line.kind === kind).length);
        const summary = (
          <>
            <code>{file.path}</code>
            {own.length > 0 && <span class="tag">{plural(own.length, 'finding')}</span>}
            <span class="good">+{total('added')}</span>
            <span class="bad">−{total('removed')}</span>
          </>
        );
        return (
          <Fold key={file.path} open={i < FILES_OPEN || own.length > 0} summary={summary}>
            <Lines lines={file.lines} remarks={own} />
          </Fold>
        );
      })}
    </div>
  );
}

function Lines({ lines, remarks }: Pick<DiffFile, 'lines'> & { remarks: Remark[] }): JSX.Element {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const visible = lines.slice(0, shown);
  return (
    <>
      <Remarks remarks={remarks.filter(({ line }) => !visible.some(({ after }) => after === line))} />
      <table class="diff">
        <tbody>
          {visible.map((line) => (
            <Row {...line} remarks={remarks.filter((remark) => remark.line === line.after)} />
          ))}
        </tbody>
      </table>
      {lines.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more ({count(lines.length - shown)} lines are left)
        </button>
      )}
    </>
  );
}

function Row({ kind, before, after, text, remarks }: DiffLine & { remarks: Remark[] }): JSX.Element {
  return (
    <>
      <tr class={kind}>
        <td>{before}</td>
        <td>{after}</td>
        <td>{SIGNS[kind]}</td>
        <td>{text}</td>
      </tr>
      {remarks.length > 0 && (
        <tr class="remarks">
          <td colSpan={4}>
            <Remarks remarks={remarks} />
          </td>
        </tr>
      )}
    </>
  );
}

function Remarks({ remarks }: { remarks: Remark[] }): JSX.Element {
  return (
    <>
      {remarks.map(({ file, line, blocking, content }) => (
        <div class={blocking ? 'remark blocking' : 'remark'}>
          <code>{line === null ? file : `${file}:${line}`}</code>
          <div>{content}</div>
        </div>
      ))}
    </>
  );
}
