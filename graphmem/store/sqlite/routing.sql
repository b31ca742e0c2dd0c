-- Routing's walk, as in cypher/store/routing.cypher. It gives the links, and the nodes are read after it.
WITH RECURSIVE
in_view AS NOT MATERIALIZED (
    SELECT l.source, l.type, l.target, l.scope, l.weight
    FROM links l CROSS JOIN nodes a ON a.id = l.source CROSS JOIN nodes b ON b.id = l.target
    WHERE +l.scope IN scopes AND a.scope IN scopes AND b.scope IN scopes AND a.status = 'active' AND b.status = 'active'
),
scopes AS (SELECT value FROM json_each(:scopes)),
fitting AS (SELECT value FROM json_each(:fitting)),
triggers AS (
    SELECT * FROM in_view WHERE source IN (SELECT value FROM json_each(:lit)) AND type = 'TRIGGERS'
    UNION
    SELECT * FROM in_view WHERE target IN fitting AND type = 'TRIGGERS'
),
genes (id, depth) AS (
    SELECT target, 0 FROM triggers WHERE target IN fitting
    UNION
    SELECT target, depth + 1 FROM genes CROSS JOIN in_view ON source = genes.id WHERE type = 'REQUIRES' AND depth < 3
),
steering AS (
    SELECT id FROM genes
    UNION
    SELECT target FROM in_view WHERE source IN (SELECT id FROM genes) AND type = 'DISPATCHES'
)
SELECT * FROM triggers
UNION ALL
SELECT * FROM in_view
WHERE source IN steering AND type IN ('REQUIRES', 'CONFLICTS_WITH', 'AVOIDS', 'DISPATCHES', 'LOADS')
