import * as z from 'zod';
import { dataOf, type FanOut } from './node-workspaces.js';
import type { Project } from './project.js';

// Turborepo and Nx can do more for a task than to run each package's script. Then the root's script has to stay.

const dependsOn = z.array(z.string()).default([]);
const tasks = z.record(z.string(), z.looseObject({ dependsOn })).default({});
const turboJson = z.object({ tasks, pipeline: tasks });

const any = z.unknown().optional();
/** Any other key, such as `options` or `executor`, changes what is run. */
const nxTarget = z.strictObject({ dependsOn, inputs: any, outputs: any, cache: any });
const nxJson = z.object({
  targetDefaults: z.record(z.string(), z.unknown()).default({}),
  plugins: z.tuple([]).optional(),
  extends: z.literal('nx/presets/npm.json').optional(),
});

/** Whether it does no more than to build, and to run the script of each package. */
export async function onlyRunsScripts(project: Project, { launcher, script }: FanOut): Promise<boolean> {
  if (launcher.endsWith('turbo')) return turboOnlyBuilds(project, script);
  return launcher.endsWith('run-many') ? nxOnlyBuilds(project, script) : true;
}

function isBuild(task: string): boolean {
  return /^\^?build$/.test(task);
}

async function turboOnlyBuilds(project: Project, script: string): Promise<boolean> {
  const { data } = turboJson.safeParse(dataOf('turbo.json', await project.read('turbo.json')));
  if (!data || project.files.some((file) => file.endsWith('/turbo.json'))) return false;
  return Object.entries({ ...data.pipeline, ...data.tasks })
    .filter(([name]) => [script, 'build'].includes(name.replace(/^.*#/, '')))
    .every(([name, task]) => !name.startsWith('//') && task.dependsOn.every(isBuild));
}

async function nxOnlyBuilds(project: Project, script: string): Promise<boolean> {
  const { data } = nxJson.safeParse(dataOf('nx.json', (await project.read('nx.json')) ?? '{}'));
  // These give Nx further projects and targets, or variables for its tasks.
  const isForNx = /(^|\/)(project\.json|\.env(\.(?!example$|sample$)[^/]+)?)$/;
  if (!data || project.files.some((file) => isForNx.test(file))) return false;
  for (const file of project.files.filter((one) => /(^|\/)package\.json$/.test(one)))
    if (/"nx"\s*:\s*\{/.test((await project.read(file)) ?? '')) return false;
  return Object.entries(data.targetDefaults)
    .filter(([name]) => [script, 'build', 'nx:run-script'].includes(name) || name.includes('*'))
    .every(([, target]) => nxTarget.safeParse(target).data?.dependsOn.every(isBuild));
}
