import { setTimeout as sleep } from 'node:timers/promises';
import type { Disk } from '../../workspace/disk/disk.js';
import { git, gitScript } from '../../workspace/git/git.js';
import { listRemote, type Repository, userGit } from '../../workspace/git/repository.js';
import type { Person } from '../../workspace/git/sign.js';
import { formatOf, initRepository } from '../../workspace/git/store.js';

export const NOTES_REF = 'refs/notes/countersign';

const ATTEMPTS = 8;
const TIMEOUT_MS = 120_000;

/** A receipt, and the commit that it goes on. Where no commit has the judged tree, it goes on that tree. */
export interface Note {
  object: string;
  line: string;
}

// `git notes append` loses one of two notes that are written at once. fast-import moves the ref only forwards.
const APPEND = String.raw`
ref=$1 path=$2 committer=$3 line=$(cat)
old=$(git rev-parse -q --verify "$ref") || true
note=$(test -z "$old" || git cat-file blob "$old:$path" 2>/dev/null) || true
[[ $note != *"$line"* ]] || exit 0
{
  printf 'commit %s\ncommitter %s now\ndata <<END\nAdd a receipt\nEND\n' "$ref" "$committer"
  test -z "$old" || echo "from $old"
  printf 'M 100644 inline %s\ndata <<END-OF-NOTE\n' "$path"
  test -z "$note" || printf '%s\n' "$note"
  printf '%s\nEND-OF-NOTE\n' "$line"
} | git -c core.hooksPath=/dev/null fast-import --quiet --date-format=now`;

/** Adds receipts to a repository, here or at a URL. One that it has already is left as it is. */
export function addNotes(disk: Disk, repository: Repository, notes: Note[], by: Person): Promise<void> {
  const { location, host } = repository;
  const add = (): Promise<void> => (host === null ? addAtUrl(disk, location, notes, by) : append(location, notes, by));
  return disk.inTurn(`notes of ${location}`, async () => {
    for (let attempt = 1; ; attempt++) {
      try {
        return await add();
      } catch (error) {
        if (attempt === ATTEMPTS || !isRace(error)) throw error;
        await sleep(Math.random() * 100 * attempt);
      }
    }
  });
}

function isRace(error: unknown): boolean {
  return /cannot lock|failed to (lock|update ref)|not updating|fetch first|non-fast-forward/i.test(String(error));
}

async function append(gitDir: string, notes: Note[], by: Person): Promise<void> {
  const [name, email] = [by.name, by.email].map((part) => part.replace(/[<>\n]/g, ''));
  for (const { object, line } of notes) {
    const path = `${object.slice(0, 2)}/${object.slice(2)}`;
    await gitScript(APPEND, [NOTES_REF, path, `${name} <${email}>`], { cwd: gitDir, input: line, asUser: true });
  }
}

/** They go on top of the remote's own notes, so nothing has to be merged, and no other local note is sent. */
function addAtUrl(disk: Disk, url: string, notes: Note[], by: Person): Promise<void> {
  return disk.withScratch(async (dir) => {
    await initRepository(dir, formatOf(notes[0]?.object));
    const options = { cwd: dir, asUser: true, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const exists = (await listRemote(url, [NOTES_REF])).has(NOTES_REF);
    const both = `${NOTES_REF}:${NOTES_REF}`;
    if (exists) await git(['fetch', '-q', '--depth=1', '--no-tags', '--', url, both], options);
    await append(dir, notes, by);
    await git(['push', '-q', '--no-signed', '--', url, both], options);
  });
}

/** Every line of every note, with the object that it is on. Null where the repository has no notes of ours. */
export async function readNotes(gitDir: string): Promise<Note[] | null> {
  if (!(await userGit(gitDir, ['rev-parse', '-q', '--verify', NOTES_REF], [1]))) return null;
  const grep = ['grep', '--no-color', '--no-line-number', '--no-column', '--text', '-z', '-e', '.', NOTES_REF];
  const found = await userGit(gitDir, grep, [1]);
  return found.split('\n').flatMap((row) => {
    const [place = '', line] = row.split('\0');
    return line === undefined ? [] : [{ object: place.slice(NOTES_REF.length + 1).replaceAll('/', ''), line }];
  });
}
