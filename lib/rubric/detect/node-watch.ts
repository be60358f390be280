// Makes a script that would wait for changes, or for a person, run once and end.

const END = String.raw`(?=[\s"')]|$)`;
/** `--watch=false` and `--watch false` stay. */
const WAITING_FLAG = new RegExp(
  String.raw`\s--(?:watch(?:All|-all|-preserve-output)?|auto-watch|no-single-run|inspect-(?:brk|wait)(?:=\S+)?)(?:[= ]true)?(?! false)${END}`,
  'g',
);
const WATCHED_PATH = /\s--watch-(?:path|files|ignore|extensions)[= ](?:'[^']*'|"[^"]*"|[^\s"']+)/g;
const COMMAND = String.raw`("[^"]*"|'[^']*'|\S.*?(?=\s*$))`;

function flagOf(programs: string, flags: string): RegExp {
  // The flag comes first, so that the program is looked for only where there is one.
  const flag = String.raw`\s(?:${flags})${END}`;
  return new RegExp(String.raw`(?=${flag})(?<=(?:^|[\s/"'])(?:${programs})(?:\s.*)?)${flag}`, 'g');
}

const REWRITES: [RegExp, string][] = [
  [WAITING_FLAG, ''],
  [WATCHED_PATH, ''],
  // To jest, `-w` is the number of workers, to npm a workspace, and to prettier `--write`. To mocha, `--ui` is a style.
  [flagOf('vitest|_?mocha|ava|tap|tsc|vue-tsc|babel|rollup|webpack', '-w'), ''],
  [flagOf('vitest|playwright', '--ui|--open|--standalone'), ''],
  [flagOf('playwright', '--debug'), ''],
  [flagOf('bun', '--hot'), ''],
  [/\bvitest (?:watch|dev)(?=[\s"']|$)/g, 'vitest run'],
  [/\btsx watch\b/g, 'tsx'],
  [/\btap repl(?: w)?\b/g, 'tap'],
  [/\bcypress open\b/g, 'cypress run'],
  [/\bember (?:test|t)\b(.*) (?:--serve(?:r)?|-s)\b/g, 'ember test$1'],
  // These wait unless they are told not to.
  [/\bng (?:test|t)\b(?!.*--(?:no-watch|watch))/g, '$& --watch=false'],
  [/\bkarma start\b(?!.*--single-?run)[^"']*?(?=\s*(?:["']|$))/gi, '$& --single-run'],
];

/** Programs that run a command again at each change. The group is that command. */
const WATCHERS = [
  String.raw`nodemon\s(?:.*\s)?(?:--exec|-x)[= ]`,
  String.raw`chokidar\s.*\s(?:-c|--command)[= ]`,
  String.raw`(?:onchange|watchexec)\s(?:.*?\s)?-- `,
  String.raw`watch (?=["'])`,
].map((start) => new RegExp(String.raw`^(\s*(?:\w+=\S*\s+|cross-env\s+)*)(?:npx )?${start}${COMMAND}.*?(\s*)$`));
const STILL_WATCHES =
  /(^|[&|;])\s*(\w+=\S*\s+|cross-env\s+|npx\s+)*(nodemon|chokidar|onchange|watchexec|[\w-]*watch)(\s|$)/;

/** One step of a script. An operator inside quotes does not end it. */
const STEP = /(?:'[^']*'|"[^"]*"|[^&|;])+/g;

export function withoutWatcher(script: string): string {
  return script.replace(STEP, (step) => {
    const [, before = '', command, after = ''] = WATCHERS.map((watcher) => watcher.exec(step)).find(Boolean) ?? [];
    return command === undefined ? step : before + command.replace(/^(["'])(.*)\1$/, '$2') + after;
  });
}

export function runningOnce(script: string): string {
  return withoutWatcher(script).replace(STEP, (step) =>
    STILL_WATCHES.test(step) ? step : REWRITES.reduce((text, [pattern, once]) => text.replace(pattern, once), step),
  );
}

/** Whether it still starts a watcher, whose command could not be told. */
export function neverEnds(script: string): boolean {
  return STILL_WATCHES.test(script);
}
