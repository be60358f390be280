-- What a loop's drafts are held to, beside its rubric and its base. A loop with no row has nothing below it.
CREATE TABLE bars (loop_id text PRIMARY KEY REFERENCES loops, bar json NOT NULL);

-- `holder` is the loop whose first write has the tests to keep.
CREATE TEMPORARY TABLE old_bars ON COMMIT DROP AS
SELECT own.id, contract->'bar' AS bar, contract#>>'{given,label}' AS label, coalesce(earlier.id, own.id) AS holder
FROM (
  SELECT id, regexp_replace(spec::text, '\\u(0000|d[89a-f]..)', '\\ufffd', 'g')::jsonb->'contract' AS contract
  FROM loops WHERE NOT pruned
) own
LEFT JOIN loops earlier ON earlier.id = contract#>>'{given,keepsTestsOf}' AND NOT earlier.pruned
WHERE (contract#>'{bar,keepsGivenTests}')::boolean;

-- What was retired is left out, since a confirmation then covered more than the person had seen.
INSERT INTO bars
SELECT id, json_build_object(
  'accepted', json_build_array(json_build_object('label', label, 'changes', changes, 'gained', NULL, 'retired', '[]'::json)),
  'mayFail', NULL, 'settled', '[]'::json, 'sortedElsewhere', '[]'::json, 'conflicts', bar->'conflicts',
  'work', jsonb_path_query_array(bar, '$.conflicts[*].path'))
FROM old_bars JOIN writes ON loop_id = holder AND round = 1 AND n = 0;

INSERT INTO blobs (loop_id, hash, content)
SELECT id, hash, content FROM old_bars JOIN blobs ON loop_id = holder WHERE holder <> id ON CONFLICT DO NOTHING;

-- The landing's head just after each result.
ALTER TABLE trials ADD COLUMN commits text[] NOT NULL DEFAULT '{}';
ALTER TABLE landing_entries ADD COLUMN commit text;

-- Files that the writer meant to deliver, and that the ignore rules keep out.
ALTER TABLE writes ADD COLUMN ignored_work json NOT NULL DEFAULT '[]';
