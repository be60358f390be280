-- What the sender of an act took for granted. The act is refused where that no longer holds.
ALTER TABLE acts ADD COLUMN conditions json;

ALTER TABLE loops
  -- The whole task, for searching.
  ADD COLUMN task text NOT NULL DEFAULT '',
  -- Of a plan's step: the loops that it comes after.
  ADD COLUMN comes_after text[],
  ADD COLUMN cancelled_by text,
  ADD COLUMN cancelled_at timestamptz;
-- JSON can hold a NUL and half of a surrogate pair, which text cannot.
UPDATE loops SET task = regexp_replace(spec::text, '\\u(0000|d[89a-f]..)', '\\ufffd', 'g')::json ->> 'task';
CREATE INDEX ON loops USING gin (comes_after) WHERE comes_after IS NOT NULL;

-- Of a warning that a rubric's file differs from the approved version: that file.
ALTER TABLE events ADD COLUMN about_file text;
UPDATE events SET about_file = substring(key FROM '^(.*) holds (?:content that was rejected|an earlier version), so ')
WHERE kind = 'warning';
CREATE INDEX ON events (about_file) WHERE about_file IS NOT NULL;

CREATE INDEX ON calls (created_at);
