import { lstat, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, posix, relative } from 'node:path';
import { codeOf } from '../../common/errors.js';
import { type ToolContext, ToolError } from './tool.js';

export interface Place {
  absolute: string;
  /** From the root, with symbolic links resolved. Empty for the root itself. */
  relative: string;
}

/**
 * Resolves a model's path, and refuses one outside the workspace. With `follow` false, a final link is not followed.
 */
export async function locate(path: string, { root }: ToolContext, follow = true): Promise<Place> {
  if (isAbsolute(path) || path.includes('\0') || path.split('/').includes('..')) {
    throw new ToolError('Give a path relative to the root of the workspace, with no "..".');
  }
  const realRoot = await realpath(root);
  const named = join(realRoot, path);
  const absolute = follow ? await resolve(named) : join(await resolve(dirname(named)), basename(named));
  const place = { absolute, relative: relative(realRoot, absolute) };
  if (place.relative.split('/')[0] === '..') throw new ToolError('That path leads out of the workspace.');
  if ([path, place.relative].some((name) => name.toLowerCase().split('/').includes('.git'))) {
    throw new ToolError('Nothing under .git can be read or changed.');
  }
  return place;
}

/** Checks both the given path and the resolved one, so that a link cannot bypass a protection. */
export async function locateWritable(path: string, workspace: ToolContext, follow = true): Promise<Place> {
  const place = await locate(path, workspace, follow);
  if (place.relative === '') throw new ToolError('That is the workspace itself, not a file.');
  assertWritable(place.relative, workspace);
  assertWritable(posix.normalize(path), workspace);
  return place;
}

export function assertWritable(path: string, workspace: ToolContext): void {
  const reason = workspace.refusal(path);
  if (reason !== null) throw new ToolError(`${path} may not be changed: ${reason}`);
}

/** `realpath`, for a path whose end may not exist yet. */
async function resolve(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    // Writing through a dangling link would create its target, wherever that is.
    if (await lstat(path).catch(() => null)) throw new ToolError('That path is a symbolic link that leads nowhere.');
    return join(await resolve(dirname(path)), basename(path));
  }
}
