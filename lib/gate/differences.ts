import { readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { commandEnvironment } from '../commands/environment.js';
import { some } from '../common/text.js';
import type { Base } from '../git/base.js';
import type { GateVerdict } from '../verdicts/verdict.js';
import type { Harness } from './testbed.js';

const READS_HISTORY = /No names found|git (describe|tag|log)|setuptools[-_]scm|unknown revision|\bno tags?\b/i;

/** How a workspace differs from a checkout, besides its files, where that may be why the checks fail on the base. */
export function differencesOf({ base, rubric, confinement }: Harness, verdict: GateVerdict): string[] {
  const failed = rubric.checks.filter(({ name }) => verdict.checks.some((one) => one.name === name && !one.passed));
  const texts = verdict.checks.filter(({ passed }) => !passed).map(({ excerpt }) => excerpt);
  const output = [...texts, ...failed.map(({ run }) => run)].join('\n');

  const names = failed.flatMap((check) => check.env);
  const given = commandEnvironment(confinement.env, { purpose: 'check', sandboxed: false, names });
  const named = [...new Set(output.match(/\b[A-Z][A-Z\d]*_[A-Z\d_]+\b/g))];
  const variables = named.filter((name) => confinement.env[name] && !(name in given) && !isOurs(name));
  const links = linksThatLeave(base);
  const hasFiles = (folder: string): boolean => [...base.files.keys()].some((path) => path.startsWith(`${folder}/`));
  const empty = base.submodules.filter((folder) => !hasFiles(folder));
  return [
    READS_HISTORY.test(output) && "The checks may need git's history or tags. A workspace has one commit and no tag.",
    variables.length > 0 && `The checks did not get ${some(variables)}. If they need one, list it under their \`env\`.`,
    links.length > 0 && `These links lead out of the repository, which the checks do not see: ${some(links)}.`,
    empty.length > 0 && `These submodules could not be fetched, so the checks found them empty: ${some(empty)}.`,
  ].filter((text) => text !== false);
}

function isOurs(name: string): boolean {
  return /^(COUNTERSIGN|TEMPORAL|ANTHROPIC|CLAUDE)_/.test(name);
}

function linksThatLeave({ files, template }: Base): string[] {
  const links = [...files].filter(([, { mode }]) => mode === '120000').map(([path]) => path);
  return links.filter((path) => {
    const target = readlinkSync(join(template.dir, 'work', path));
    return posix.isAbsolute(target) || /^\.\.(\/|$)/.test(posix.join(path, '..', target));
  });
}
