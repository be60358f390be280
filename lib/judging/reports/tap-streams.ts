// Splits TAP into its streams, and nests their subtests. Any other output may stand between the lines.

/** An `ok` or `not ok` line. */
export interface Point {
  title: string;
  isOk: boolean;
  /** By a SKIP or a TODO. */
  isSkipped: boolean;
  /** Whether the runner has called it a test. Any other point within a test is one of its assertions. */
  isTest: boolean;
  /** The lines that follow it. */
  said: string[];
  subtests?: Block;
}

export interface Block {
  points: Point[];
  plan: number | null;
}

export interface Stream extends Block {
  /** The file, as `prove` names it. */
  file?: string;
  /** What shows that it did not run to its end, besides its plan. */
  fault?: string;
  /** tape's tests. It names each in a comment, and gives only their assertions a point. */
  groups?: Point[];
  hasVersion?: boolean;
  lines: string[];
}

const VERSION = /^TAP version \d+$/;
const PLAN = /^1\.\.(\d+)\s*(#.*)?$/;
const POINT = /^(not )?ok(?: +(\d+))?(?: +(- |-$)?(.*))?$/;
const DIRECTIVE = /(?:^|\s)#\s*(?:skip\S*|todo)(?:[\s:].*)?$/i;
/** From node-tap and vitest, and from `bats --timing`. */
const DURATION = /(?<!\s)\s*# time=[\d.]+m?s| in \d+(ms|sec)$/;
const PROVE_FILE = /^(?:\[[\d:]+\] )?(\S+\.\w+) \.{2,}(?: (skipped: .*)?)?$/;
const PROVE_PASSED = /^ok(\s+\d+ ms.*)?$/;

export function isTap(text: string): boolean {
  return /^(TAP version \d+|1\.\.\d+( *#.*)?|(not )?ok \d+( .*)?|Bail out!.*|Files=\d+, Tests=\d+,.*)$/m.test(text);
}

export function streamsOf(text: string): Stream[] {
  const reader = new StreamReader(text);
  for (const line of text.split('\n')) reader.read(line);
  return reader.streams.filter(
    (one) => one.points.length > 0 || one.plan !== null || one.hasVersion || one.file || one.fault,
  );
}

/** Why a block's points cannot be all that it has, if so. */
export function planProblem({ points, plan }: Block): string | null {
  if (plan === null) return 'it has no plan, such as `1..5`, so it may be cut off';
  return plan === points.length ? null : `its plan is for ${plan} tests, and it has ${points.length}`;
}

/** A block that is being read. */
interface Level {
  indent: number;
  block: Block;
  /** Whether a `# Subtest` line waits for its point. */
  isAnnounced?: boolean;
  /** Whether its point came first, with a brace. */
  isInBraces?: boolean;
}

class StreamReader {
  readonly streams: Stream[] = [];
  private stream!: Stream;
  private levels!: Level[];
  private last: Point | null = null;
  private yamlIndent: number | null = null;
  private isPlanLast = false;
  private readonly hasNumbers: boolean;
  private readonly isOfProve: boolean;

  constructor(whole: string) {
    this.isOfProve = /^Files=\d+, Tests=\d+,|^\S+\.t \.{2,} ?$/m.test(whole);
    this.hasNumbers = /^(not )?ok \d/m.test(whole);
    this.start();
  }

  read(line: string): void {
    const text = line.trim();
    const indent = line.length - line.trimStart().length;
    this.stream.lines.push(line);
    if (this.isYaml(text, indent)) return void this.last?.said.push(line);
    if (indent === 0 && this.readOutermost(text)) return;

    const [plan, point] = [PLAN.exec(text), POINT.exec(text)];
    // Subtests are indented by four.
    const isInPlace = indent % 4 === 0;
    if (text.startsWith('Bail out!')) this.stream.fault = text;
    else if (isInPlace && plan) this.readPlan(Number(plan[1]), indent);
    else if (isInPlace && point && this.isPoint(point)) this.readPoint(point, indent);
    else if (isInPlace && /^# Subtest\b/.test(text)) this.levelAt(indent).isAnnounced = true;
    else this.last?.said.push(line);
  }

  /** Where points have numbers, a bare "ok" is something that a test has printed. */
  private isPoint([, not, number, dash]: RegExpExecArray): boolean {
    return Boolean(not ?? number ?? dash) || !this.hasNumbers;
  }

  private start(file?: string): void {
    this.stream = { points: [], plan: null, file, lines: [] };
    this.streams.push(this.stream);
    this.levels = [{ indent: 0, block: this.stream }];
    this.last = null;
    this.isPlanLast = false;
  }

  /** A block of YAML ends with its indentation too, so that a printed `---` can hide no point. */
  private isYaml(text: string, indent: number): boolean {
    if (this.yamlIndent !== null && (text === '' || indent >= this.yamlIndent)) {
      if (text === '...' && indent === this.yamlIndent) this.yamlIndent = null;
      return true;
    }
    const opens = text === '---' && this.last !== null && indent > (this.levels.at(-1)?.indent ?? 0);
    this.yamlIndent = opens ? indent : null;
    return opens;
  }

  private readOutermost(text: string): boolean {
    if (this.isOfProve) return this.readProve(text);
    if (VERSION.test(text)) {
      this.start();
      this.stream.hasVersion = true;
      return true;
    }
    const { stream } = this;
    const comment = /^# (?!Subtest\b)(SKIP |TODO )?(.*)/.exec(text);
    if (!comment || stream.plan !== null || !stream.hasVersion) return false;
    if (stream.points.length === 0) stream.groups ??= [];
    const [, directive, title = ''] = comment;
    const subtests = { points: [], plan: 0 };
    stream.groups?.push({ title, isOk: true, isSkipped: directive !== undefined, isTest: true, said: [], subtests });
    return false;
  }

  private readProve(text: string): boolean {
    const [, file, skipped] = PROVE_FILE.exec(text) ?? [];
    if (file) this.start(file);
    if (skipped) this.stream.plan = 0;
    const diedSilently = text.startsWith('Dubious, ') && this.stream.points.every(({ isOk }) => isOk);
    if (diedSilently) this.stream.fault = text;
    return file !== undefined || PROVE_PASSED.test(text);
  }

  private readPlan(count: number, indent: number): void {
    if (indent === 0 && this.stream.plan !== null && !this.isOfProve) this.start();
    const { block } = this.levelAt(indent);
    block.plan = count;
    if (indent === 0) this.isPlanLast = block.points.length > 0;
    this.last = null;
  }

  private readPoint([, not, number, dash, rest = '']: RegExpExecArray, indent: number): void {
    const isFull = this.stream.plan === this.stream.points.length;
    if (indent === 0 && !this.isOfProve && (this.isPlanLast || (isFull && number === '1'))) this.start();
    const inner = this.levels.find((level) => level.indent > indent);
    const level = this.levelAt(indent);
    const opensBrace = rest.endsWith(' {') && /(^|\s)#/.test(rest);
    const text = opensBrace ? rest.slice(0, -2) : rest;
    const title = text.replace(DIRECTIVE, '').replace(DURATION, '');
    const point: Point = {
      title: title.replace(/\\([\\#])/g, '$1'),
      isOk: not === undefined,
      // Only a TODO is allowed to fail.
      isSkipped: DIRECTIVE.test(text) && (not === undefined || /#\s*todo/i.test(text)),
      isTest: Boolean(level.isAnnounced || level.isInBraces),
      said: [],
      subtests: opensBrace ? { points: [], plan: null } : inner?.isInBraces ? undefined : inner?.block,
    };
    level.block.points.push(point);
    level.isAnnounced = false;
    this.last = point;
    if (opensBrace && point.subtests) this.levels.push({ indent: indent + 4, block: point.subtests, isInBraces: true });
    if (indent > 0) return;
    // tape writes no dash.
    if (dash) delete this.stream.groups;
    this.stream.groups?.at(-1)?.subtests?.points.push(point);
  }

  /** Leaves the deeper levels, and enters as many as it takes. */
  private levelAt(indent: number): Level {
    this.levels = this.levels.filter((level) => level.indent <= indent);
    for (let next = this.levels.length * 4; next <= indent; next += 4) {
      this.levels.push({ indent: next, block: { points: [], plan: null } });
    }
    return this.levels[indent / 4] as Level;
  }
}
