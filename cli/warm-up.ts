import { createProgram } from './program.js';

/** Does what `check` and `run` begin with, and changes nothing. The build keeps the code that V8 compiles for it. */
export async function warmUp(): Promise<void> {
  createProgram();
  await Promise.all([import('./commands/check.js'), import('./commands/run.js')]);
  await Promise.all([import('../client/connection.js'), import('../client/library.js'), import('../client/start.js')]);

  const { chooseRubric } = await import('../client/choose-rubric.js');
  const { NO_FILES } = await import('../client/source.js');
  const source = { kind: 'document', name: 'none', content: null } as const;
  await chooseRubric({ rubric: 'code', check: 'true' }, '.', { source, label: source.name, ...NO_FILES });
}
