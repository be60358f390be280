-- The signed receipt of a loop that has ended, and the pull request that was opened for it.
ALTER TABLE loops ADD COLUMN receipt text;
ALTER TABLE loops ADD COLUMN pull_request json;

-- Of an act that an owner's key signed: the very bytes that were signed.
ALTER TABLE acts ADD COLUMN signed_text text;

-- A landing or a plan: a workflow that starts loops in order.
CREATE TABLE parents (
  id text PRIMARY KEY,
  kind text NOT NULL CHECK (kind IN ('landing', 'plan')),
  task_queue text NOT NULL,
  open boolean NOT NULL DEFAULT true,
  -- Of a landing. Each change of its progress counts as a revision, so that an attempt that was given up can add nothing.
  spec json,
  progress json,
  revision integer NOT NULL DEFAULT 0,
  receipt text,
  pull_request json,
  created_at timestamptz NOT NULL DEFAULT now()
);

ALTER TABLE loops ADD COLUMN parent text;
-- The first loop of the chain that this one continues.
ALTER TABLE loops ADD COLUMN root text;
-- Set while a plan holds the loop back: the first loops of the chains that it waits for. It has no workflow until then.
ALTER TABLE loops ADD COLUMN waits_on text[];
-- The loop whose result this one fits onto another base.
ALTER TABLE loops ADD COLUMN repairs text;
ALTER TABLE loops ADD COLUMN batch text;
CREATE INDEX ON loops (parent) WHERE parent IS NOT NULL;
CREATE INDEX ON loops (root) WHERE root IS NOT NULL;
CREATE INDEX ON loops USING gin (waits_on) WHERE waits_on IS NOT NULL;
CREATE INDEX ON loops (repairs) WHERE repairs IS NOT NULL;
CREATE INDEX ON loops (batch) WHERE batch IS NOT NULL;
