ALTER TABLE loops
  -- Lets one unsigned signal count. It is replaced once a signal has shown it.
  ADD COLUMN ticket uuid NOT NULL DEFAULT gen_random_uuid(),
  -- The digests of the variables that its step waits for. Empty once commands have brought them all.
  ADD COLUMN lacks text[];
CREATE UNIQUE INDEX ON loops (ticket);
CREATE INDEX ON loops (id) WHERE open AND lacks IS NOT NULL;

-- Of a `retry`: the digests of the variables that the loop has from then on.
ALTER TABLE acts ADD COLUMN rebinding json;

-- A cancel that was recorded while Temporal was away was never sent.
INSERT INTO outbox (message, is_webhook)
SELECT json_build_object('kind', 'cancel', 'loopId', id), false FROM loops WHERE open AND cancel_requested;

-- Where a rubric's file stands in git, by which its copies in other worktrees and clones are known.
ALTER TABLE rubric_paths
  -- Null until the file has been looked at. Empty where it is in no repository.
  ADD COLUMN repositories text[],
  ADD COLUMN path_in_repository text,
  -- The commit that had last changed the file when it was first seen in one.
  ADD COLUMN rubric_commit text;
CREATE INDEX ON rubric_paths (path_in_repository);

-- The commit that was checked out where this content was seen.
ALTER TABLE proposals ADD COLUMN seen_at_commit text;

-- The step that last found the delivery justified. Only the attempts of that step may take it as it stands.
ALTER TABLE deliveries ADD COLUMN step text;

-- Of a loop that was prepared for somebody else to start, until its workflow has read it.
ALTER TABLE loops ADD COLUMN awaits_start boolean NOT NULL DEFAULT false;
