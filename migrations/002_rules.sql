ALTER TABLE loops
  -- The version of the rules that it runs under, to its end.
  ADD COLUMN rules integer NOT NULL DEFAULT 1,
  -- The release that started it, whose reading of a rubric it keeps.
  ADD COLUMN release text NOT NULL DEFAULT '0.1.0',
  -- A copy of its workflow's state as of its latest wait, from which to tell what ends that wait.
  ADD COLUMN state json,
  ADD COLUMN cancel_requested boolean NOT NULL DEFAULT false;

ALTER TABLE rubric_versions ADD COLUMN release text NOT NULL DEFAULT '0.1.0';

-- A version's source as a later release reads it than the one that stored it.
CREATE TABLE rubric_parses (
  version text REFERENCES rubric_versions,
  release text,
  rubric json NOT NULL,
  PRIMARY KEY (version, release)
);

CREATE INDEX ON acts (loop_id) WHERE accepted IS NULL;
