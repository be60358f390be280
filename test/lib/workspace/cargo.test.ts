import { readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { cargoWithoutSecrets } from '../../../lib/workspace/commands/tool-settings.js';
import { folder } from '../../support/files.js';

const copyOf = (settings: string) => cargoWithoutSecrets(folder({ '.cargo/config.toml': settings }), folder());

test("the copy of cargo's settings has what a build needs, and no secret", () => {
  const cargo = copyOf(`
    # token = "HUSH"
    registry = { default = "ours", token = "HUSH", global-credential-providers = ["cargo:token-from-stdout echo HUSH"] }
    registries.ours = { index = "sparse+https://crates.example/", token = "HUSH", secret-key = "HUSH" }
    credential-alias.mine = ["login", "HUSH"]
    source.mirror.registry = "sparse+https://me:HUSH@mirror.example/"
    patch.crates-io.log.git = "ssh://git@git.example/log"
    http.proxy = "me:HUSH@proxy.example:3128"
    build.rustflags = ["-C", "target-cpu=native"]
    [env]
    OPENSSL_DIR = { value = "ssl", relative = true }
    API_TOKEN = { value = "HUSH", force = true }
    DATABASE_URL = "postgres://app:HUSH@db/app"
  `);
  const text = readFileSync(cargo!.copy, 'utf8');
  expect(text).not.toContain('HUSH');
  expect(parse(text)).toEqual({
    registry: { default: 'ours' },
    registries: { ours: { index: 'sparse+https://crates.example/' } },
    source: { mirror: { registry: 'sparse+https://mirror.example/' } },
    patch: { 'crates-io': { log: { git: 'ssh://git@git.example/log' } } },
    http: { proxy: 'proxy.example:3128' },
    build: { rustflags: ['-C', 'target-cpu=native'] },
    env: { OPENSSL_DIR: { value: 'ssl', relative: true } },
  });
});

test('settings that are not TOML are withheld', () => {
  expect(copyOf('token = "HUSH')).toBeNull();
});
