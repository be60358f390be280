import { inOrder, type Project, REPORT, type Toolchain } from './project.js';

const GO_REPORT = 'go-test.json';
/** Turns Go's events back into the lines that it would have printed, less those of tests that went well. */
const AS_TEXT = String.raw`sed -nE '/"Output":"(=== | *--- PASS)/d; s/\\t/  /g; s/\\"/"/g; s/.*"Output":"(.*)\\n".*/\1/p'`;

export async function detectGo(project: Project): Promise<Toolchain | null> {
  const module = await project.read('go.mod');
  if (module === null) return null;
  const needsDownloads = /^require\b/m.test(module) && !project.files.includes('vendor/modules.txt');
  const isTool = /^(tool)?\s+gotest\.tools\/gotestsum\s*$/m.test(module);
  const gotestsum = isTool ? 'go tool gotestsum' : 'go run gotest.tools/gotestsum';
  const hasGotestsum = /\bgotest\.tools\/gotestsum\s/.test(module);
  return {
    language: 'go',
    // With `all`, go.sum also gains the sums of a module that a draft has added to go.mod.
    setup: needsDownloads ? 'go mod download all' : null,
    test: hasGotestsum
      ? { run: `${gotestsum} --junitfile ${REPORT} -- ./...`, junit: REPORT }
      : { run: `go test -json ./... | tee ${GO_REPORT} | ${AS_TEXT}`, junit: GO_REPORT },
    scripts: [],
    notes: [],
  };
}

export async function detectCargo(project: Project): Promise<Toolchain | null> {
  const manifest = await project.read('Cargo.toml');
  if (manifest === null) return null;
  const isWorkspace = /^\[workspace[\].]/m.test(manifest);
  const hasDependencies = /^\[.*dependencies(\.|\][^\n]*\n(\s*#.*\n)*\s*[\w"])/m.test(manifest);
  const fetch = inOrder('cargo fetch', !project.files.includes('Cargo.lock') && 'rm -f Cargo.lock');
  return {
    language: 'rust',
    setup: hasDependencies || isWorkspace ? fetch : null,
    test: { run: `cargo test --offline --no-fail-fast${isWorkspace ? ' --workspace' : ''}` },
    scripts: [],
    notes: [],
  };
}

export async function detectMake(project: Project): Promise<Toolchain> {
  const file = ['GNUmakefile', 'makefile', 'Makefile'].find((name) => project.files.includes(name));
  const text = (file && (await project.read(file))) || '';
  const targets = [...text.matchAll(/^(\w[\w ./-]*)::?(?![:=])/gm)].flatMap(([, names = '']) => names.split(' '));
  const known = ['test', 'tests', 'check', 'lint', 'typecheck', 'build'].filter((name) => targets.includes(name));
  const test = known.find((name) => /^(tests?|check)$/.test(name));
  return {
    language: 'make',
    setup: null,
    test: test ? { run: `make ${test}` } : null,
    scripts: known.map((name) => `make ${name}`),
    notes: [],
  };
}
