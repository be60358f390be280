import { XMLParser, XMLValidator } from 'fast-xml-parser';

export interface Element {
  tag: string;
  attributes: Record<string, string | undefined>;
  children: Element[];
  text: string;
}

/** The parser's shape for one node: `{[tag]: children, ':@': attributes}`, or `{'#text': text}`. */
type Parsed = Record<string, unknown>;

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

/** The top-level elements. Throws unless the text is well-formed. Entities that a DOCTYPE defines are never expanded. */
export function parseXml(xml: string): Element[] {
  const validity = XMLValidator.validate(xml);
  if (validity !== true) {
    const { line, msg } = validity.err;
    throw new Error(msg.startsWith("Invalid '[") ? 'it ends before its tags are closed' : `line ${line}: ${msg}`);
  }
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: '',
    parseTagValue: false,
    trimValues: false,
    processEntities: false,
    ignoreDeclaration: true,
    ignorePiTags: true,
    cdataPropName: '#cdata',
  });
  return toElement('', parser.parse(xml) as Parsed[], {}).children;
}

export function childrenOf({ children }: Element, tag: string): Element[] {
  return children.filter((child) => child.tag === tag);
}

function toElement(tag: string, nodes: Parsed[], attributes: Record<string, string>): Element {
  const decoded = Object.entries(attributes).map(([name, value]) => [name, unescape(value)] as const);
  const element: Element = { tag, attributes: Object.fromEntries(decoded), children: [], text: '' };
  for (const { ':@': own = {}, ...node } of nodes) {
    const [name = '', content] = Object.entries(node)[0] ?? [];
    if (name === '#text') element.text += unescape(content as string);
    else if (name === '#cdata') element.text += (content as { '#text'?: string }[])[0]?.['#text'] ?? '';
    else element.children.push(toElement(name, content as Parsed[], own as Record<string, string>));
  }
  return element;
}

function unescape(text: string): string {
  return text.replace(/&(lt|gt|amp|quot|apos|#\d+|#x[\da-fA-F]+);/g, (whole, name: string) => {
    const code = Number(name.replace('#', '0'));
    return ENTITIES[name] ?? (code <= 0x10ffff ? String.fromCodePoint(code) : whole);
  });
}
