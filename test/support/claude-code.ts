import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const VERSION = '2.1.358';
const CACHE = fileURLToPath(new URL('../../node_modules/.cache', import.meta.url));

/** Keeps Claude Code from calling anything but the model's URL. */
export const QUIET = {
  DISABLE_TELEMETRY: '1',
  DISABLE_ERROR_REPORTING: '1',
  DISABLE_AUTOUPDATER: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
};

/** The folder that holds the real `claude`, installed on first use. It is over 300 MB, and so no dependency. */
export async function installClaudeCode(): Promise<string> {
  const home = join(CACHE, `claude-code-${VERSION}`);
  const bin = join(home, 'node_modules', '.bin');
  if (existsSync(join(bin, 'claude'))) return bin;

  // Installed aside and moved into place, so that neither a parallel test nor a later one finds half of it.
  await mkdir(CACHE, { recursive: true });
  const staging = await mkdtemp(`${home}-`);
  try {
    const flags = ['--prefix', staging, '--no-audit', '--no-fund', '--prefer-offline'];
    await promisify(execFile)('npm', ['install', ...flags, `@anthropic-ai/claude-code@${VERSION}`], { cwd: staging });
    await rename(staging, home);
  } catch (cause) {
    if (!existsSync(join(bin, 'claude')))
      throw new Error(`Could not install Claude Code ${VERSION} from npm.`, { cause });
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return bin;
}
