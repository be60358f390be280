import { git, folder, writeFiles } from './files.js';
import type { FakeRepository } from './github/repository.js';
import { need } from './needs.js';
import type { TestStack } from './stack.js';

/** A `command:` writer that runs the shell line of the first of these texts that its prompt holds. */
export function writerFor(cases: Record<string, string>): string {
  const lines = Object.entries(cases).map(([text, shell]) => `*'${text}'*) ${shell} ;;`);
  return `command:case "$(cat)" in ${lines.join(' ')} esac`;
}

/** What CI would say of a pull request's head: a fresh clone, with the receipts that its repository has. */
export async function verifies(
  stack: TestStack,
  repo: FakeRepository,
  head: string,
  receiptsFrom = repo,
): Promise<boolean> {
  need('ssh-keygen');
  const clone = folder();
  git(clone, 'clone', '-q', repo.bare, '.');
  git(clone, 'fetch', '-q', 'origin', head);
  git(clone, 'fetch', '-q', receiptsFrom.bare, 'refs/notes/countersign:refs/notes/countersign');
  writeFiles(clone, { '.git/signers': `${(await stack.countersign.key()).line}\n` });
  const { verified } = await stack.countersign.verify({
    repo: clone,
    ref: head,
    base: 'origin/main',
    signers: `${clone}/.git/signers`,
  });
  return verified;
}
