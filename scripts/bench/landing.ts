import { type Bench, expectAll, type Figure } from './bench.js';

const LOOPS = 50;

/** Counts the runs of the gate that a landing needs. Nothing is timed. */
export async function landing(bench: Bench): Promise<Figure[]> {
  const { countersign } = bench;
  const check = { name: 'test', run: 'test ! -e file-0 || test ! -e clash' };
  const repo = await bench.repository({}, { checks: [check] });
  const approved = async (name: string): Promise<string> => {
    const loop = await (await countersign.start({ task: `Add ${name}`, repo, writer: `command:touch ${name}` })).wait();
    expectAll([loop], 'approved', 1);
    return loop.id;
  };
  const ids = await Promise.all(Array.from({ length: LOOPS }, (_, i) => approved(`file-${i}`)));
  const withClash = ids.with(LOOPS - 15, await approved('clash'));

  const runsFor = async (entries: string[], left: number): Promise<number> => {
    const result = await countersign.land(entries, { repair: false });
    if (result.left.length !== left) throw new Error(`${result.id} left out ${JSON.stringify(result.left)}.`);
    return result.gateRuns;
  };
  return [
    { name: `Gate runs to land ${LOOPS} independent results`, ours: await runsFor(ids, 0), unit: 'runs', target: 1 },
    { name: 'The same, where one breaks another', ours: await runsFor(withClash, 1), unit: 'runs', target: 8 },
  ];
}
