-- What an owner said to a write that they sent back. Its writer then takes the same round up again.
ALTER TABLE writes ADD COLUMN answer text;

-- What the agent of the step in flight did last.
ALTER TABLE loops ADD COLUMN step_action text;

-- The files that a writer has changed in the step in flight, as of its latest checkpoint.
CREATE TABLE checkpoint_files (
  loop_id text REFERENCES loops,
  path text,
  kind text NOT NULL CHECK (kind IN ('file', 'link', 'folder', 'removed', 'left-out')),
  mode integer NOT NULL,
  modified_ms double precision NOT NULL,
  content bytea NOT NULL,
  PRIMARY KEY (loop_id, path)
);

CREATE INDEX ON logs (loop_id, seq);
