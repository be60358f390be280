import { isMonorepo, type PackageJson } from './node-manager.js';
import { testsReachOutput } from './node-reach.js';
import type { Project } from './project.js';

const BUILDS = ['build', 'compile'];
/** These run as the set-up installs, and then build the base. */
const INSTALL_HOOKS = ['prepare', 'prepublish', 'postinstall'];
/** A step of such a hook that builds nothing. */
const HOUSEKEEPING =
  /\b(husky|simple-git-hooks|lefthook|patch-package|playwright install|git config)\b|^(true|echo|exit)\b/;

/**
 * The build scripts to run before the tests. They belong in the check, because the set-up would build the base's code.
 */
export async function buildsForTests(project: Project, manifest: PackageJson, testScript: string): Promise<string[]> {
  const { scripts } = manifest;
  const forTests = withCalledScripts(scripts, [`pre${testScript}`, testScript]);
  const builds = buildScripts(scripts).filter((name) => !forTests.has(name));
  if (builds.length === 0) return [];
  if (isMonorepo(project, manifest) && builds.includes('build')) return builds;
  const commands = [...forTests].map((name) => scripts[name] ?? '');
  return (await testsReachOutput(project, manifest, commands)) ? builds : [];
}

function buildScripts(scripts: PackageJson['scripts']): string[] {
  const build = BUILDS.find((name) => name in scripts);
  const hooks = INSTALL_HOOKS.filter((name) => buildsSomething(scripts[name] ?? ''));
  if (build === undefined) return hooks;
  // A hook that neither calls the build nor repeats it makes something else, which the tests may need as well.
  const repeatsBuild = (hook: string): boolean =>
    withCalledScripts(scripts, [hook]).has(build) || scripts[hook] === scripts[build];
  return [...hooks.filter((hook) => !repeatsBuild(hook)), build];
}

function buildsSomething(script: string): boolean {
  const steps = script.split(/&&|\|\||;/).map((step) => step.trim());
  return steps.some((step) => step !== '' && !HOUSEKEEPING.test(step));
}

/** These scripts and all that they call, at any depth. */
export function withCalledScripts(scripts: PackageJson['scripts'], names: string[]): Set<string> {
  const found = new Set(names);
  for (const name of found) {
    const calls = (scripts[name] ?? '').matchAll(/\b(?:npm|pnpm|yarn)(?: run(?:-script)?)?(?: -\S+)* ([\w:.-]+)/g);
    for (const [, called = ''] of calls) if (called in scripts) found.add(called);
  }
  return found;
}
