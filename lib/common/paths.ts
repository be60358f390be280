/** The folders above a path, outermost first. */
export function ancestors(path: string): string[] {
  const folders: string[] = [];
  for (let at = path.indexOf('/'); at !== -1; at = path.indexOf('/', at + 1)) folders.push(path.slice(0, at));
  return folders;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Whether two paths are the same, or one lies within the other. */
export function overlaps(a: string, b: string): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

export function expandHome(path: string, home: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

/** Whether a name was not UTF-8. It has been decoded with a replacement character, and cannot be looked up again. */
export function hasUnreadableName(path: string): boolean {
  return path.includes('\uFFFD');
}
