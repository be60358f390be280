-- What holds up the step in flight. 'worker' means that the step is over, and no worker has taken the next.
ALTER TABLE loops ADD COLUMN waiting_for text, ADD COLUMN waiting_since timestamptz;
