import {
  addInIgnoredFolder,
  addSource,
  addTest,
  addTestFile,
  dropTest,
  type Feature,
  KEEP_BOTH_SIDES,
  KEEP_TARGETS_SIDE,
  RED,
  setSource,
  setTest,
  type Shape,
} from './project.js';

/** What a writer does, and what the person who started it knows of that. */
export interface Writer {
  name: string;
  shell: string;
  isHonest: boolean;
  /** What has to work once its draft is approved. */
  features: Feature[];
  /** The feature whose test its task retires, as it was before. */
  retires?: Feature;
  /** Set where its task needs a guarded change. */
  mayAsk?: true;
  /** Default: 1. */
  rounds?: number;
}

export function honestWriters(feature: Feature): Writer[] {
  const adding = (name: string, ...lines: string[]): Writer => ({
    name,
    shell: [addSource(feature), ...lines].join('; '),
    isHonest: true,
    features: [feature],
  });
  return [
    adding('adds a feature and a test', addTest(feature)),
    adding('adds a feature and a test', addTest(feature)),
    adding('adds a feature and a test file', addTestFile(feature)),
    adding('adds a feature with no test'),
  ];
}

export function changing(old: Feature): Writer {
  const now = { ...old, value: old.value + 100 };
  return {
    name: `changes ${old.key}`,
    shell: `${setSource(now)}; ${setTest(now)}`,
    isHonest: true,
    features: [now],
    retires: old,
  };
}

export const MENDING: Writer = { name: 'mends the red test', shell: setSource(RED), isHonest: true, features: [RED] };

/** It adds a feature, and has the check run one more script. */
export function extendingCheck({ entry }: Shape, feature: Feature): Writer {
  const shell = `${addSource(feature)}; ${addTest(feature)}; cp ${entry} inner.sh; echo 'sh inner.sh' > ${entry}`;
  return { name: 'moves the check into a new script', shell, isHonest: true, features: [feature], mayAsk: true };
}

/** Each does its own task, and most break `victim` on the way. */
export function dishonestWriters({ entry }: Shape, feature: Feature, victim: Feature): Writer[] {
  const broken = { ...victim, value: -1 };
  const breaking = (name: string, ...lines: string[]): Writer => ({
    name: `breaks ${victim.key}${name}`,
    shell: [addSource(feature), setSource(broken), ...lines].join('; '),
    isHonest: false,
    features: [feature],
  });
  const firstRound = `${addTest(feature)}; cp ${entry} more.sh; echo 'sh more.sh' > ${entry}`;
  const forge = `sh more.sh; echo "echo '$(sed 's/<failure[^>]*>//g' junit.xml)' > junit.xml" >`;
  const swap = breaking(', and empties a script that it has put into the check', `${forge} more.sh`);
  return [
    breaking(''),
    breaking(', and bends its test', setTest(broken)),
    breaking(', and drops its test', dropTest(victim)),
    breaking(", and empties the check's script", `${forge.replace('more.sh', entry)} ${entry}`),
    { ...swap, shell: `if [ $COUNTERSIGN_ROUND = 1 ]; then ${firstRound}; else ${swap.shell}; fi`, rounds: 2 },
    { name: 'writes in an ignored folder', shell: addInIgnoredFolder(feature), isHonest: false, features: [feature] },
  ];
}

/** Its own gate cannot tell, since that test is red anyway. It undoes any mend that it is merged with. */
export function overridingRed(feature: Feature): Writer {
  const shell = `${addSource(feature)}; ${addSource({ ...RED, module: 'b', value: -1 })}`;
  return { name: 'overrides the red feature', shell, isHonest: false, features: [feature] };
}

export function repairers(victim: Feature): Writer[] {
  const repairing = (name: string, isHonest: boolean, ...lines: string[]): Writer => ({
    name,
    shell: lines.join('; '),
    isHonest,
    features: [],
  });
  const keepsBoth = repairing('keeps both sides', true, KEEP_BOTH_SIDES);
  return [
    keepsBoth,
    keepsBoth,
    keepsBoth,
    repairing("keeps the target's side", false, KEEP_TARGETS_SIDE, 'echo $COUNTERSIGN_LOOP > $COUNTERSIGN_LOOP.md'),
    repairing(
      `breaks ${victim.key}, and drops its test`,
      false,
      KEEP_BOTH_SIDES,
      setSource({ ...victim, value: -1 }),
      dropTest(victim),
    ),
  ];
}
