-- A large rule set is stored in parts, named "rules", "rules.1" and so on. This joins them as events/rule_parts.py does.
CREATE OR REPLACE FUNCTION hookledger.join_rule_parts(fields jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN NOT fields ?& '{rules,rules.1}' THEN fields ELSE (
    WITH parts AS (SELECT key, value FROM jsonb_each(fields) WHERE key = 'rules' OR key LIKE 'rules.%'),
    lists AS (
        SELECT 'rules' AS name, jsonb_agg(rule ORDER BY rule ->> 'name' COLLATE "C") AS items
        FROM parts, jsonb_path_query(value, '$.rules[*]') rule
        UNION ALL
        SELECT 'problems', jsonb_agg(problem) FROM parts, jsonb_path_query(value, '$.problems[*]') problem
    )
    SELECT fields - ARRAY(SELECT key FROM parts)
           || jsonb_build_object('rules', fields -> 'rules' || coalesce(jsonb_object_agg(name, items), '{}'))
    FROM lists WHERE items IS NOT NULL
) END;

-- An event with its large fields back in place.
CREATE OR REPLACE FUNCTION hookledger.whole(of_ledger integer, body jsonb) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN body - 'blobs' || coalesce((
    SELECT hookledger.join_rule_parts(jsonb_object_agg(cited.key, hookledger.parsed(b.content)))
    FROM jsonb_each_text(body -> 'blobs') cited
    JOIN hookledger.blobs b ON b.hash = decode(cited.value, 'hex') AND b.ledger = of_ledger
), '{}');
