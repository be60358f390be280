import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors } from '../common/paths.js';
import type { Project } from './project.js';

const USUAL_FOLDERS = ['dist', 'build', 'lib', 'out'];
/** Ignored too, but no build makes it. */
const NOT_BUILT = /^(node_modules|coverage|te?mp|logs?|\.env.*|\.cache|.*\.(log|lock|te?mp)|package-lock\.json)$/;

/** Makes a test of whether a path is the output of a build: absent from the project, and ignored or usual for that. */
export async function outputMatcher(project: Project): Promise<(path: string) => boolean> {
  // A `.gitkeep` does not make `dist/` a folder of source.
  const content = project.files.filter((file) => !posix.basename(file).startsWith('.'));
  const present = new Set([...project.files, ...content.flatMap(ancestors)]);
  const isIgnored = picomatch(globsOf((await project.read('.gitignore')) ?? ''), { dot: true });
  return (path) => {
    const firstAbsent = [...ancestors(path), path].find((part) => !present.has(part));
    if (firstAbsent === undefined || NOT_BUILT.test(posix.basename(firstAbsent))) return false;
    return USUAL_FOLDERS.includes(firstAbsent) || isIgnored(firstAbsent);
  };
}

function globsOf(gitignore: string): string[] {
  const lines = gitignore.split('\n').map((line) => line.trim().replace(/\/\**$/, ''));
  const patterns = lines.filter((line) => /^[^#!]/.test(line));
  return patterns.map((pattern) => (pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`));
}
