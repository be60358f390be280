-- A round's writer writes again each time that a person refuses its guarded changes.
ALTER TABLE writes ADD COLUMN n integer NOT NULL DEFAULT 0, DROP CONSTRAINT writes_pkey, ADD PRIMARY KEY (loop_id, round, n);

-- The guarded changes of one write, as they are put to a person.
CREATE TABLE requests (
  seq bigserial PRIMARY KEY,
  loop_id text NOT NULL REFERENCES loops,
  round integer NOT NULL,
  -- Which write of that round.
  n integer NOT NULL,
  -- The hash of the whole write, which an answer names.
  draft text NOT NULL,
  -- All of the write that is not locked, and those of its paths that are asked for, each with why it is guarded.
  changes json NOT NULL,
  guarded json NOT NULL,
  diff text NOT NULL,
  answer text CHECK (answer IN ('allowed', 'refused'))
);
CREATE INDEX ON requests (loop_id);
