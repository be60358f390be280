import { execFileSync } from 'node:child_process';
import { bubblewrapArgs } from '../../../lib/workspace/sandbox/sandbox.js';
import { onPath } from '../../../stack/install.js';

/** A program that tests need beside Node and git. */
export interface Program {
  /** What it may be called on PATH. A fetched one gets the first name. */
  names: string[];
  /** Arguments with which one that will do exits 0. */
  probe?: string[];
  /** Set where it matters whose build it is. It is then always fetched, and stays off PATH. */
  isApart?: true;
  debian: string[];
  conda: string[];
}

export const PROGRAMS = {
  bubblewrap: {
    names: ['bwrap'],
    probe: [...bubblewrapArgs({ mounts: [], network: false }), '--', 'true'],
    debian: ['bubblewrap'],
    conda: ['bubblewrap'],
  },
  chromium: {
    names: ['chromium', 'chromium-browser', 'google-chrome'],
    probe: ['--version'],
    debian: ['chromium', 'fonts-dejavu-core'],
    conda: [],
  },
  python: {
    names: ['python3'],
    // A virtualenv borrows these from the Python that made it, with no network. From another virtualenv it cannot.
    probe: ['-s', '-c', 'import sys, venv, setuptools, pip, pytest, wheel; assert sys.prefix == sys.base_prefix'],
    debian: ['python3', 'python3-venv', 'python3-pip', 'python3-pytest', 'python3-setuptools', 'python3-wheel'],
    conda: ['python=3.11', 'pip', 'pytest', 'setuptools', 'wheel'],
  },
  'ssh-keygen': {
    names: ['ssh-keygen'],
    debian: ['openssh-client'],
    conda: ['openssh'],
  },
  openssl: { names: ['openssl'], probe: ['version'], debian: ['openssl'], conda: ['openssl'] },
  gpg: { names: ['gpg'], probe: ['--version'], debian: ['gnupg'], conda: ['gnupg'] },
  gpgsm: { names: ['gpgsm'], probe: ['--version'], debian: ['gpgsm'], conda: ['gnupg'] },
  make: { names: ['make'], probe: ['--version'], debian: ['make'], conda: ['make'] },
  cc: { names: ['cc', 'gcc'], probe: ['--version'], debian: ['gcc', 'libc6-dev'], conda: [] },
  'git-lfs': { names: ['git-lfs'], probe: ['version'], debian: ['git-lfs'], conda: ['git-lfs'] },
  gitea: { names: ['gitea'], probe: ['--version'], debian: [], conda: ['gitea'] },
  gh: { names: ['gh'], probe: ['--version'], isApart: true, debian: [], conda: ['gh'] },
  'debian-gh': { names: ['gh'], probe: ['--version'], isApart: true, debian: ['gh'], conda: [] },
  mise: { names: ['mise'], probe: ['help', 'reshim'], debian: [], conda: ['mise'] },
  actionlint: { names: ['actionlint'], probe: ['-version'], debian: [], conda: ['actionlint'] },
  shellcheck: { names: ['shellcheck'], probe: ['--version'], debian: ['shellcheck'], conda: ['shellcheck'] },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

/** The first on that PATH that works. */
export function findWorking({ names, probe }: Program, PATH: string): string | null {
  const works = (file: string): boolean => {
    try {
      if (probe) execFileSync(file, probe, { stdio: 'ignore' });
      return true;
    } catch {
      return false;
    }
  };
  return names.flatMap((name) => onPath(name, { PATH })).find(works) ?? null;
}
