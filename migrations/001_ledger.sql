-- Columns are json, not jsonb: jsonb cannot hold a NUL, and it reorders what must come back unchanged.

CREATE TABLE rubric_versions (
  version text PRIMARY KEY,
  rubric json NOT NULL
);

CREATE TABLE rubrics (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  name text UNIQUE,
  -- The approved version.
  version text NOT NULL REFERENCES rubric_versions
);

CREATE TABLE rubric_paths (
  path text PRIMARY KEY,
  rubric_id uuid NOT NULL REFERENCES rubrics
);
CREATE INDEX ON rubric_paths (rubric_id);

-- Every content that a rubric has had. The first is approved as it arrives.
CREATE TABLE proposals (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  seq bigserial,
  rubric_id uuid NOT NULL REFERENCES rubrics,
  version text NOT NULL,
  -- Why the file could not be read. Such a proposal has no row in rubric_versions, and cannot be approved.
  problem text,
  path text NOT NULL,
  host text NOT NULL,
  explicit boolean NOT NULL,
  state text NOT NULL CHECK (state IN ('pending', 'approved', 'rejected', 'withdrawn')),
  decided_by text,
  created_at timestamptz NOT NULL DEFAULT now(),
  decided_at timestamptz
);
CREATE INDEX ON proposals (rubric_id, version);
CREATE UNIQUE INDEX one_pending_proposal ON proposals (rubric_id) WHERE state = 'pending';

CREATE TABLE loops (
  id text PRIMARY KEY,
  -- Of the options as they were written: the same id attaches only with the same hash.
  input_hash text NOT NULL,
  spec json NOT NULL,
  title text NOT NULL,
  source text NOT NULL,
  base_key text NOT NULL,
  max_rounds integer NOT NULL,
  task_queue text NOT NULL,
  schedule text,
  rubric_id uuid REFERENCES rubrics,
  rubric_version text NOT NULL REFERENCES rubric_versions,
  rubric_path text,
  rubric_host text,
  notify text,
  status text NOT NULL DEFAULT 'running',
  reason text,
  open boolean NOT NULL DEFAULT true,
  detail text,
  -- Names the newest attempt. An older one may add nothing but its spend.
  lease bigint NOT NULL DEFAULT 0,
  step text,
  step_round integer,
  step_since timestamptz,
  round integer NOT NULL DEFAULT 0,
  sandbox text,
  limited_account text,
  split json,
  result_round integer,
  branch text,
  commit text,
  pruned boolean NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now(),
  needs_person boolean GENERATED ALWAYS AS (open AND status <> 'running' AND reason IS DISTINCT FROM 'limit') STORED
);
CREATE INDEX ON loops (created_at DESC, id);
CREATE INDEX ON loops (status, created_at DESC, id);
CREATE INDEX ON loops (needs_person DESC, created_at DESC, id);
CREATE INDEX ON loops (rubric_id) WHERE open;
CREATE INDEX ON loops (schedule) WHERE open;

CREATE TABLE blobs (
  loop_id text REFERENCES loops,
  hash text,
  content bytea NOT NULL,
  PRIMARY KEY (loop_id, hash)
);

-- What the writer left, before anything is dropped from it.
CREATE TABLE writes (
  loop_id text REFERENCES loops,
  round integer,
  changes json NOT NULL,
  ignored json NOT NULL,
  ending text NOT NULL,
  reason text,
  PRIMARY KEY (loop_id, round)
);

-- What one rubric version makes of a write. Round 0 is the base.
CREATE TABLE drafts (
  loop_id text REFERENCES loops,
  round integer,
  version text REFERENCES rubric_versions,
  draft text NOT NULL,
  changes json NOT NULL,
  dropped json NOT NULL,
  patch bytea NOT NULL,
  output text,
  used_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (loop_id, round, version)
);

CREATE TABLE verdicts (
  loop_id text REFERENCES loops,
  draft text,
  version text REFERENCES rubric_versions,
  judge text,
  retry integer,
  verdict json NOT NULL,
  -- Of the gate on a base: the tests that ran, and the key under which other loops may share the result.
  tests_run json,
  share_key text,
  created_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (loop_id, draft, version, judge, retry)
);
CREATE INDEX ON verdicts (share_key, created_at) WHERE share_key IS NOT NULL;

CREATE TABLE evidence (
  loop_id text REFERENCES loops,
  draft text,
  version text,
  retry integer,
  name text,
  media_type text NOT NULL,
  content bytea NOT NULL,
  PRIMARY KEY (loop_id, draft, version, retry, name)
);

CREATE TABLE logs (
  seq bigserial PRIMARY KEY,
  loop_id text NOT NULL REFERENCES loops,
  round integer NOT NULL,
  name text NOT NULL,
  text text NOT NULL
);
CREATE INDEX ON logs (loop_id, round);

CREATE TABLE turns (
  loop_id text REFERENCES loops,
  conversation text,
  n integer,
  entry json NOT NULL,
  PRIMARY KEY (loop_id, conversation, n)
);

CREATE TABLE calls (
  id uuid PRIMARY KEY,
  loop_id text NOT NULL REFERENCES loops,
  round integer NOT NULL,
  role text NOT NULL,
  model text NOT NULL,
  input_tokens bigint NOT NULL,
  output_tokens bigint NOT NULL,
  cache_read_tokens bigint NOT NULL,
  cache_write_tokens bigint NOT NULL,
  -- Null where the price is not known.
  cost_usd numeric,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON calls (loop_id);

CREATE TABLE limits (
  account text PRIMARY KEY,
  until timestamptz NOT NULL,
  strikes integer NOT NULL
);

CREATE TABLE acts (
  seq bigserial PRIMARY KEY,
  id text NOT NULL,
  loop_id text REFERENCES loops,
  rubric_id uuid REFERENCES rubrics,
  kind text NOT NULL,
  by text NOT NULL,
  note text,
  target text,
  signature text,
  -- The signal that brought it. Null while an act that the client recorded is on its way.
  arrival text,
  accepted boolean,
  verified boolean NOT NULL DEFAULT false,
  reason text,
  change json,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON acts (loop_id, id);
CREATE INDEX ON acts (rubric_id, id) WHERE rubric_id IS NOT NULL;
CREATE UNIQUE INDEX ON acts (arrival);

-- A delivery that has begun. Every attempt makes its commit from this row.
CREATE TABLE deliveries (
  loop_id text REFERENCES loops,
  draft text,
  version text,
  status text,
  message text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (loop_id, draft, version, status)
);

CREATE TABLE events (
  seq bigserial PRIMARY KEY,
  loop_id text NOT NULL REFERENCES loops,
  kind text NOT NULL,
  body json NOT NULL,
  -- Tells a warning that was already given, and groups the failed attempts of one step.
  key text,
  at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON events (loop_id, seq);

CREATE TABLE outbox (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  seq bigserial,
  message json NOT NULL,
  is_webhook boolean NOT NULL,
  starts_loop text,
  attempts integer NOT NULL DEFAULT 0,
  due_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON outbox (due_at);

-- The Temporal namespace, by its id, in which the open loops run.
CREATE TABLE binding (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  namespace_id text NOT NULL
);

CREATE TABLE schedules (
  name text PRIMARY KEY,
  cron text NOT NULL,
  plan json NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE FUNCTION announce_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_notify('countersign_events', NEW.kind || ' ' || NEW.loop_id);
  RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION announce_event();

CREATE FUNCTION announce_outbox() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_notify('countersign_outbox', '');
  RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT ON outbox FOR EACH ROW WHEN (NEW.due_at <= now()) EXECUTE FUNCTION announce_outbox();
