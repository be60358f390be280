-- JSON can hold a NUL and half of a surrogate pair, which jsonb and text cannot.
CREATE FUNCTION pg_temp.readable(value json) RETURNS jsonb LANGUAGE sql
RETURN regexp_replace(value::text, '\\u(0000|d[89a-f]..)', '\\ufffd', 'g')::jsonb;

CREATE FUNCTION pg_temp.texts(list jsonb) RETURNS text[] LANGUAGE sql
RETURN ARRAY(SELECT jsonb_array_elements_text(list));

-- Every loop has a contract, in place of the optional fields that told its kind.

CREATE FUNCTION pg_temp.keys_for(spec jsonb) RETURNS text LANGUAGE sql
RETURN '"allowFailing":false,"contract":' || jsonb_build_object(
  'given', spec->'given',
  'hasWriter', NOT spec ? 'noWriter',
  'judges', CASE spec#>>'{merge,kind}' WHEN 'gate' THEN 'gate' ELSE 'all' END,
  'bar', jsonb_build_object(
    'keepsGivenTests', coalesce(spec#>>'{given,isForeign}', spec#>>'{given,onTopOf}') IS NOT NULL,
    'guardsPaths', spec#>>'{merge,kind}' IS DISTINCT FROM 'gate',
    'retired', coalesce(spec#>'{merge,retired}', '[]'),
    'conflicts', coalesce(spec#>'{merge,conflicts}', '[]')),
  'delivery', CASE
    WHEN spec#>>'{merge,kind}' = 'gate' THEN '{"kind":"landing"}'
    WHEN spec#>>'{merge,kind}' = 'repair' THEN jsonb_build_object('kind', 'commit', 'replaces',
      jsonb_build_object('loop', spec#>'{merge,of}', 'after', spec#>'{merge,after}', 'message', spec#>'{merge,message}'))
    WHEN spec ? 'noWriter' THEN '{"kind":"receipt"}'
    ELSE '{"kind":"commit","replaces":null}' END)::text || ',';

-- The keys are put in as text, so that the rest stays as it is. A later "allowFailing" wins over the default.
UPDATE loops SET spec = ('{' || pg_temp.keys_for(pg_temp.readable(spec)) || substr(spec::text, 2))::json;
UPDATE schedules SET plan = regexp_replace(plan::text, '"spec": ?\{', '"spec":{' || pg_temp.keys_for('{}'))::json;

-- There is one set of rules. `release` now names the release whose workflow runs the loop.

ALTER TABLE loops DROP COLUMN rules, DROP COLUMN state;
-- Whatever is open now was begun by workflows that this release no longer has.
UPDATE loops SET release = '0.2.0' WHERE open AND release = '0.3.0';

-- Set on a gate's verdict that another release gave. It is shown, and the gate runs again before an approval.
ALTER TABLE verdicts ADD COLUMN is_outdated boolean NOT NULL DEFAULT false;

-- Loops and schedules that have no variables of their own yet. With the local stack, the next command gives them its.
CREATE TABLE unbound (kind text NOT NULL CHECK (kind IN ('loop', 'schedule')), id text NOT NULL);
INSERT INTO unbound
SELECT 'loop', id FROM loops WHERE open AND NOT pg_temp.readable(spec) ? 'variables'
UNION ALL SELECT 'schedule', name FROM schedules WHERE NOT pg_temp.readable(plan)->'spec' ? 'variables';

-- Workflows other than loops.

ALTER TABLE parents RENAME TO workflows;
ALTER TABLE workflows
  DROP CONSTRAINT parents_kind_check,
  ADD CHECK (kind IN ('landing', 'plan', 'rubric-edit', 'webhook')),
  -- Null where any worker may run it.
  ALTER COLUMN task_queue DROP NOT NULL,
  ADD COLUMN release text NOT NULL DEFAULT '0.2.0';
CREATE INDEX ON workflows (id) WHERE open;

CREATE TABLE landings (
  id text PRIMARY KEY REFERENCES workflows,
  spec json NOT NULL,
  -- Once it is finishing, it cannot be cancelled.
  status text NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'finishing', 'done', 'cancelled', 'failed')),
  -- The target's tip with all that has landed on it, and the gates that passed there.
  head text NOT NULL,
  gates text[] NOT NULL DEFAULT '{}',
  gate_runs integer NOT NULL DEFAULT 0,
  moved_target boolean NOT NULL DEFAULT false,
  warnings text[] NOT NULL,
  receipt text,
  pull_request json
);

CREATE TABLE landing_entries (
  landing_id text REFERENCES landings,
  loop_id text,
  position integer NOT NULL,
  state text NOT NULL CHECK (state IN ('queued', 'landed', 'left')),
  -- Of one that has landed: itself, or the repair whose commit stands for it.
  judged_by text,
  -- Why it was left out.
  reason text,
  PRIMARY KEY (landing_id, loop_id)
);
CREATE INDEX ON landing_entries (loop_id);

-- Some results merged onto a landing's head, and the loops that run the gate on them.
CREATE TABLE trials (
  landing_id text REFERENCES landings,
  -- Names the activity that made it, so that a second attempt makes no other.
  id text,
  onto text NOT NULL,
  commit text NOT NULL,
  loops text[] NOT NULL,
  judged_by text[] NOT NULL,
  gates text[] NOT NULL,
  -- Null until the gates have spoken.
  passed boolean,
  why text,
  is_target_red boolean NOT NULL DEFAULT false,
  PRIMARY KEY (landing_id, id)
);

CREATE TEMPORARY TABLE old_landings ON COMMIT DROP AS
SELECT id, open, spec, receipt, pull_request, pg_temp.readable(progress) AS p FROM workflows WHERE kind = 'landing';

INSERT INTO landings
SELECT id, spec,
       CASE WHEN NOT open THEN coalesce(p->>'stopped', 'done') WHEN p#>>'{step,kind}' = 'finishing' THEN 'finishing' ELSE 'running' END,
       p->>'head', pg_temp.texts(p->'gates'), (p->>'gateRuns')::integer, (p->>'updated')::boolean,
       pg_temp.texts(p->'warnings'), receipt, pull_request
FROM old_landings;

INSERT INTO landing_entries
SELECT id, loop, row_number() OVER (PARTITION BY id ORDER BY part, n), state, judged_by, reason FROM (
  SELECT id, one->>'id' AS loop, 1 AS part, n, 'left' AS state, NULL AS judged_by, one->>'reason' AS reason
  FROM old_landings, jsonb_array_elements(p->'left') WITH ORDINALITY list (one, n)
  UNION ALL
  SELECT id, one, 2, n, 'landed', p->'judgedBy'->>(n::integer - 1), NULL
  FROM old_landings, jsonb_array_elements_text(p->'landed') WITH ORDINALITY list (one, n)
  UNION ALL
  SELECT id, one, 3, n, 'queued', NULL, NULL
  FROM old_landings, jsonb_array_elements_text(p->'queue') WITH ORDINALITY list (one, n)
) entries;

ALTER TABLE workflows DROP COLUMN spec, DROP COLUMN progress, DROP COLUMN revision, DROP COLUMN receipt, DROP COLUMN pull_request;

-- Of a step that a plan holds back: whether all that it waits for is done.
ALTER TABLE loops ADD COLUMN is_ready boolean NOT NULL DEFAULT false;

-- A call that has yet to be made. Its address and its body stay out of Temporal's history.
CREATE TABLE webhooks (
  id text PRIMARY KEY REFERENCES workflows ON DELETE CASCADE,
  loop_id text REFERENCES loops,
  url text NOT NULL,
  body json NOT NULL
);

-- The outbox only starts, signals and cancels workflows.

CREATE TEMPORARY TABLE old_outbox ON COMMIT DROP AS SELECT id, pg_temp.readable(message) AS m FROM outbox;

ALTER TABLE outbox
  ADD COLUMN kind text CHECK (kind IN ('start', 'signal', 'cancel')),
  ADD COLUMN workflow_id text,
  ADD COLUMN signal text,
  ADD COLUMN payload json,
  DROP COLUMN message, DROP COLUMN is_webhook, DROP COLUMN starts_loop, DROP COLUMN attempts;

-- An edit's workflow rules on the acts that are recorded for it, and wakes its loops.
DELETE FROM outbox WHERE id IN (
  SELECT id FROM old_outbox WHERE m->>'kind' IN ('webhook', 'rubric-act') OR m->'payload' ? 'relayed');
UPDATE outbox SET kind = m->>'kind', workflow_id = m->>'loopId', signal = m->>'name', payload = m->'payload'
FROM old_outbox WHERE old_outbox.id = outbox.id;
ALTER TABLE outbox ALTER COLUMN kind SET NOT NULL, ALTER COLUMN workflow_id SET NOT NULL;
CREATE INDEX ON outbox (workflow_id);

INSERT INTO workflows (id, kind)
SELECT 'webhook:' || id, 'webhook' FROM old_outbox WHERE m->>'kind' = 'webhook'
UNION ALL SELECT 'rubric-edit:' || id, 'rubric-edit' FROM proposals WHERE state = 'pending';
UPDATE acts SET accepted = false, reason = 'no edit of the rubric waits for a decision'
WHERE accepted IS NULL AND loop_id IS NULL AND rubric_id NOT IN (SELECT rubric_id FROM proposals WHERE state = 'pending');
INSERT INTO webhooks SELECT 'webhook:' || id, m->>'loopId', m->>'url', m->'body' FROM old_outbox WHERE m->>'kind' = 'webhook';
INSERT INTO outbox (kind, workflow_id) SELECT 'start', id FROM workflows WHERE task_queue IS NULL;

-- Events are only a stream to follow. What holds now has tables of its own.

CREATE TABLE warnings (
  seq bigserial PRIMARY KEY,
  loop_id text NOT NULL REFERENCES loops,
  text text NOT NULL,
  -- Of a warning that a rubric's file differs from the approved version: that file.
  about_file text
);
CREATE UNIQUE INDEX ON warnings (loop_id, md5(text));
CREATE INDEX ON warnings (about_file) WHERE about_file IS NOT NULL;
INSERT INTO warnings (loop_id, text, about_file)
SELECT loop_id, key, about_file FROM events WHERE kind = 'warning' AND key IS NOT NULL ORDER BY seq ON CONFLICT DO NOTHING;

-- The attempts at a step that failed, and did not die with their worker.
CREATE TABLE failures (
  loop_id text NOT NULL REFERENCES loops,
  step text NOT NULL,
  attempt integer NOT NULL,
  -- How many turns its writer had saved.
  progress integer NOT NULL,
  PRIMARY KEY (loop_id, step, attempt)
);

-- Why the latest attempt failed, unless it died without a word.
ALTER TABLE loops ADD COLUMN failure json;
UPDATE loops SET failure = (
  SELECT CASE kind WHEN 'attempt-failed' THEN body END FROM events
  WHERE loop_id = loops.id AND kind IN ('step', 'attempt-failed') ORDER BY seq DESC LIMIT 1)
WHERE open;

ALTER TABLE events DROP COLUMN key, DROP COLUMN about_file;

-- How often a draft's judges have been asked again. Only the verdicts with these numbers as their `retry` count.
CREATE TABLE retries (
  loop_id text REFERENCES loops,
  draft text,
  of_gate integer NOT NULL,
  of_others integer NOT NULL,
  PRIMARY KEY (loop_id, draft)
);
INSERT INTO retries
SELECT loop_id, target, count(*) FILTER (WHERE change->>'kind' = 'gate-retried'), count(*)
FROM acts WHERE kind = 'retry' AND accepted AND target IS NOT NULL GROUP BY loop_id, target;

-- A waiting act says by the act's name what it is to do.
UPDATE acts SET conditions = (pg_temp.readable(conditions) - 'does') || jsonb_strip_nulls(jsonb_build_object('does',
  '{"noted":"note","revised":"send-back","resumed":"resume","gate-retried":"retry-gate"}'::jsonb -> (pg_temp.readable(conditions)->>'does')))
WHERE accepted IS NULL AND conditions IS NOT NULL;

-- A conversation is known by columns, and no longer by a path made of them.

ALTER TABLE turns
  ADD COLUMN role text,
  ADD COLUMN version text NOT NULL DEFAULT '',
  -- Of a writer: which write of which round, and how many notes it began with.
  ADD COLUMN round integer NOT NULL DEFAULT 0,
  ADD COLUMN write integer NOT NULL DEFAULT 0,
  ADD COLUMN notes_had integer NOT NULL DEFAULT 0,
  -- Of any other agent: the hash of the draft or of the request, the draft's retry, and the reviewer's place in a panel.
  ADD COLUMN subject text NOT NULL DEFAULT '',
  ADD COLUMN retry integer NOT NULL DEFAULT 0,
  ADD COLUMN panelist integer NOT NULL DEFAULT 0,
  -- The turns themselves, or something that is kept beside them, such as the answer.
  ADD COLUMN part text NOT NULL DEFAULT 'turns';

UPDATE turns SET (role, round, version, write, notes_had) = (
  SELECT 'writer', m[1]::integer, m[2], coalesce(m[3], '0')::integer, coalesce(m[4], '0')::integer
  FROM regexp_match(conversation, '^writer/(\d+)/(\w+)(?:/(\d+))?(?:\+(\d+))?$') m)
WHERE conversation LIKE 'writer/%';

UPDATE turns SET (role, subject, version, retry, panelist, part) = (
  SELECT CASE m[1] WHEN 'review' THEN 'reviewer' ELSE 'policy' END, m[2], m[3], m[4]::integer, coalesce(m[5], '0')::integer,
         CASE m[6] WHEN 'again' THEN 'second turns' WHEN 'again/faults' THEN 'second faults' ELSE coalesce(m[6], 'turns') END
  FROM regexp_match(conversation, '^(review|policy)/(\w+)/(\w+)/(\d+)(?:/(\d+))?(?:/(.+))?$') m)
WHERE conversation ~ '^(review|policy)/';

UPDATE turns SET role = 'split', subject = coalesce(substring(conversation FROM '^split/([\da-f]{8,})'), ''),
  part = CASE WHEN conversation LIKE '%/faults' THEN 'faults' ELSE 'turns' END
WHERE conversation LIKE 'split%';

ALTER TABLE turns DROP COLUMN conversation,
  ADD PRIMARY KEY (loop_id, role, version, round, write, notes_had, subject, retry, panelist, part, n);
