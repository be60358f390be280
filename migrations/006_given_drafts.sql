-- The loop whose draft this one goes on from.
ALTER TABLE loops ADD COLUMN continues text REFERENCES loops;
CREATE INDEX ON loops (continues) WHERE continues IS NOT NULL;

-- How many of the notes that came while the loop ran were in this writer's prompt.
ALTER TABLE writes ADD COLUMN notes_had integer NOT NULL DEFAULT 0;

-- What the person who ships a draft wants its commit to say.
ALTER TABLE acts ADD COLUMN message text;
