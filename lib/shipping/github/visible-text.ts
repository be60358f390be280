import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';

// Whoever reads an issue before handing it to a writer has to have seen all that the writer will.

const HIDDEN_HTML = /<!--[^]*?(?:-->|$)|<\?[^]*?(?:>|$)|<![^]*?(?:>|$)/g;
const TAG = /<(\/?[a-z][a-z\d-]*)\s(?:"[^"]*"|'[^']*'|[^'">])*>/gi;

/** Unicode has an invisible copy of ASCII. */
export function withoutInvisible(text: string): string {
  return text.replace(/[\u{E0000}-\u{E0FFF}]/gu, '');
}

/** Markdown without the parts that its page does not show. */
export function visibleText(markdown: string): string {
  const source = withoutInvisible(markdown).replaceAll('\r\n', '\n');
  const nodes = inOrder(fromMarkdown(source));
  const used = new Set(
    nodes.flatMap((node) => (/Reference$/.test(node.type) && 'identifier' in node ? node.identifier : [])),
  );
  let [text, at] = ['', 0];
  for (const node of nodes) {
    const [from = 0, to = 0] = [node.position?.start.offset, node.position?.end.offset];
    const shown = from < at ? null : shownOf(node, source.slice(from, to), used);
    if (shown === null) continue;
    text += source.slice(at, from) + shown;
    at = to;
  }
  return text + source.slice(at);
}

function inOrder(root: Nodes): Nodes[] {
  const [all, left]: [Nodes[], Nodes[]] = [[], [root]];
  for (let node = left.pop(); node; node = left.pop()) {
    all.push(node);
    if ('children' in node) left.push(...node.children.toReversed());
  }
  return all;
}

/** Null where the node stays as it is written. Of several definitions of one name, the first counts. */
function shownOf(node: Nodes, written: string, used: Set<string>): string | null {
  switch (node.type) {
    case 'html':
      return written.replace(HIDDEN_HTML, '').replace(TAG, withAddressAlone);
    case 'definition':
      // A footnote looks like one, and is shown.
      if (node.identifier.startsWith('^') && used.has(node.identifier)) return null;
      return used.delete(node.identifier) ? `[${node.label}]: ${node.url}` : '';
    case 'image':
      return `![](${node.url})`;
    case 'link': {
      const [from = 0, to = 0] = [node.children[0]?.position?.start.offset, node.children.at(-1)?.position?.end.offset];
      if (from === to) return '';
      return node.title ? `[${visibleText(written.slice(1, 1 + to - from))}](${node.url})` : null;
    }
    case 'code':
      return node.lang
        ? written.replace(/^([`~]+).*/, `$1${/^[\w+#-]{1,20}$/.test(node.lang) ? node.lang : ''}`)
        : null;
    default:
      return null;
  }
}

function withAddressAlone(tag: string, name: string): string {
  const address = /\s(?:href|src)=["']?([^\s"'>]+)/i.exec(tag)?.[1];
  return `<${name}${address ? ` ${address}` : ''}>`;
}
