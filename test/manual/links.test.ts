import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { toString } from 'mdast-util-to-string';
import { expect, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';

const inDocs = readdirSync(packagePath('docs'), { recursive: true, encoding: 'utf8' }).map((name) => `docs/${name}`);
const PAGES = ['README.md', 'CHANGELOG.md', ...inDocs.filter((name) => name.endsWith('.md'))];

const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
const nodesOf = (page: string) => flatten(fromMarkdown(readFileSync(packagePath(page), 'utf8')));
const anchorOf = (heading) =>
  toString(heading)
    .toLowerCase()
    .replace(/[^\w\- ]/g, '')
    .replaceAll(' ', '-');

test.each(PAGES)('every link of %s leads somewhere', (page) => {
  const isBroken = (url: string) => {
    const [path, anchor] = url.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(packagePath(target))) return true;
    return anchor && !nodesOf(target).some((node) => node.type === 'heading' && anchorOf(node) === anchor);
  };
  const urls = nodesOf(page).flatMap(({ url }) => (url && !url.startsWith('https:') ? [url] : []));
  expect(urls.filter(isBroken)).toEqual([]);
});
