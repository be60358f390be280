/**
 * Whether this process belongs to an agent of a loop, which must not start loops of its own. A command agent is told its
 * role. Claude Code is given no repository, and loads no hooks but those that an administrator has set.
 */
export function isInsideLoop(env: NodeJS.ProcessEnv): boolean {
  return Boolean(env.COUNTERSIGN_ROLE) || env.GIT_DIR === '/dev/null';
}
