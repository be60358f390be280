-- The token of a review that has begun while the gate holds the lease.
ALTER TABLE loops ADD COLUMN side_lease bigint;
