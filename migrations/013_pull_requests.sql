-- A pull request belongs to every loop of its chain. `is_published` is set on those whose result it has been given.
ALTER TABLE loops
  ADD COLUMN pr_url text,
  ADD COLUMN is_published boolean NOT NULL DEFAULT false,
  -- Set where a person has kept a loop's work off its pull request, which then goes on without it.
  ADD COLUMN is_withheld boolean NOT NULL DEFAULT false,
  -- What a person has to do before the pull request has the loop's result, or before its watch goes on.
  ADD COLUMN pr_problem text;
UPDATE loops SET is_published = true WHERE pull_request IS NOT NULL;

WITH RECURSIVE later AS (
  SELECT id, base_key, pull_request FROM loops WHERE pull_request IS NOT NULL
  UNION ALL
  SELECT l.id, l.base_key, later.pull_request
  FROM loops l JOIN later ON l.continues = later.id AND l.base_key = later.base_key WHERE l.pull_request IS NULL
)
UPDATE loops SET pull_request = later.pull_request, pr_url = later.pull_request->>'url', is_withheld = NOT is_published
FROM later WHERE loops.id = later.id;
CREATE INDEX ON loops (pr_url, created_at) WHERE pr_url IS NOT NULL;

ALTER TABLE loops DROP COLUMN needs_person;
ALTER TABLE loops ADD COLUMN needs_person boolean
  GENERATED ALWAYS AS ((open AND status <> 'running' AND reason IS DISTINCT FROM 'limit') OR pr_problem IS NOT NULL) STORED;
CREATE INDEX ON loops (needs_person DESC, created_at DESC, id);
CREATE INDEX ON loops (status, needs_person);

ALTER TABLE workflows
  DROP CONSTRAINT workflows_kind_check,
  ADD CHECK (kind IN ('landing', 'plan', 'rubric-edit', 'webhook', 'watch', 'post'));

-- A pull request has one watch at a time. `id` is that of the latest one's workflow.
CREATE TABLE watches (
  url text PRIMARY KEY,
  id text NOT NULL UNIQUE REFERENCES workflows,
  -- Any loop of the chain that it follows up.
  loop_id text NOT NULL REFERENCES loops,
  spec json NOT NULL,
  state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'merged', 'closed', 'cancelled')),
  -- When a person last asked for it.
  asked_at timestamptz NOT NULL DEFAULT now(),
  -- What its last look found: why it starts no follow-up, and what it leaves alone.
  hold text,
  reports text[] NOT NULL DEFAULT '{}',
  -- Why its last look or answer failed, and how many have in a row.
  failure text,
  failures integer NOT NULL DEFAULT 0,
  limited_until timestamptz,
  -- As it was last posted.
  summary text
);

-- The comments and failed jobs that have been taken up, so that none is taken up twice.
CREATE TABLE watch_items (
  url text NOT NULL,
  key text NOT NULL,
  seq bigint GENERATED ALWAYS AS IDENTITY,
  -- The follow-up that it went to, or the loop that it acted on. Null for one that was passed over.
  loop_id text REFERENCES loops,
  is_command boolean NOT NULL DEFAULT false,
  -- Where to answer. Null where no answer is due, or one has been given.
  answer_to json,
  PRIMARY KEY (url, key)
);

-- What GitHub last answered to a watch, for conditional requests.
CREATE TABLE watch_replies (
  url text NOT NULL,
  path text NOT NULL,
  etag text NOT NULL,
  body text NOT NULL,
  has_next boolean NOT NULL,
  saved_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (url, path)
);
