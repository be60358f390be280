-- Each start asks which loops its base is built on.
CREATE INDEX ON loops (base_key) WHERE parent IS NOT NULL;
CREATE INDEX ON loops (commit) WHERE commit IS NOT NULL;

-- The inbox counts all loops, which this small index answers alone.
CREATE INDEX ON loops (status, needs_person);
