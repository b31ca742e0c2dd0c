// A tag names one state of a node or a link: a node changes only with its version, and a link is never changed in place.

// name: node_tag
elementId(n) + ' ' + n.id + ' ' + coalesce(toStringOrNull(n.version), '');

// name: link_tag
elementId(r) + ' ' + coalesce(r.created_at.epochSeconds + '.' + r.created_at.nanosecond, a.id + type(r) + b.id);

// name: is_filed
// A node that a hand has left without an id or an address could not be loaded. `graphmem doctor` names it.
all(field IN [n.id, n.kind, n.key, n.scope] WHERE field IS :: STRING NOT NULL);

// name: is_kept
// A link that someone drew by hand has no scope. It is part of the brain if routing follows it, and then only once.
all(n IN [a, b] WHERE {{is_filed}}) AND (r.scope IS NOT NULL
  OR r:TRIGGERS|REQUIRES|CONFLICTS_WITH|AVOIDS|DISPATCHES|LOADS AND NOT EXISTS {
    (a)-[twin]->(b)
    WHERE type(twin) = type(r) AND (twin.scope = a.scope OR twin.scope IS NULL AND elementId(twin) < elementId(r))
  });

// name: dump_tags
MATCH (n:Graphmem) WHERE n.id > $after
WITH n ORDER BY n.id LIMIT $limit
WITH collect(n) AS page
RETURN page[-1].id AS last,
  COLLECT { UNWIND page AS n WITH n WHERE {{is_filed}} RETURN {{node_tag}} } AS nodes,
  COLLECT {
    UNWIND page AS a
    MATCH (a)-[r]->(b:Graphmem) WHERE {{is_kept}}
    RETURN {{link_tag}}
  } AS links;

// name: dump_nodes
UNWIND $elements AS element
MATCH (n) WHERE elementId(n) = element AND n:Graphmem AND {{is_filed}}
RETURN {{node_tag}} AS tag, {{node}} AS node, n.terms AS terms, n.embedding AS vector;

// name: dump_links
UNWIND $elements AS element
MATCH (a)-[r]->(b) WHERE elementId(r) = element AND a:Graphmem AND b:Graphmem AND {{is_kept}}
RETURN {{link_tag}} AS tag, {{link}} AS link;

// name: dump_state
MATCH (j:Graphmem) WHERE j.id > $after AND j.book IS NOT NULL AND j:Jotting
WITH j ORDER BY j.id LIMIT $limit
RETURN j.id AS id, {{state_entry}} AS entry;

// name: drop_some_links
MATCH (:Graphmem)-[r]->(:Graphmem) WITH r LIMIT 20000 DELETE r RETURN count(*) AS dropped;

// name: drop_some_nodes
MATCH (n:Graphmem) WHERE n.id <> 'head' WITH n LIMIT 2000 DETACH DELETE n RETURN count(*) AS dropped;

// name: count_unfiled
MATCH (n:Graphmem) WHERE NOT n:Head|Jotting AND NOT {{is_filed}} RETURN count(n) AS count;

// name: is_plain
// Dates, durations, points and bytes are copied as text, if at all.
value IS :: BOOLEAN | STRING | INTEGER | FLOAT | LIST<BOOLEAN | STRING | INTEGER | FLOAT>;

// name: made_by_hand
// What a dump would leave out or alter. It keeps the plain properties that a hand adds to our nodes and links.
RETURN EXISTS { MATCH (n) WHERE NOT n:Graphmem OR NOT n:Head|Jotting AND NOT {{is_filed}} } AS nodes,
  EXISTS {
    MATCH ()-[r]->() WHERE any(field IN [r.scope, r.named, r.author, r.derived, r.created_at] WHERE field IS NULL)
  } AS links,
  EXISTS {
    MATCH (n:Graphmem)
    WHERE size(labels(n)) > 2 OR n.kind IS :: STRING NOT NULL
      AND any(label IN labels(n) WHERE NOT toLower(label) IN ['graphmem', replace(n.kind, '_', '')])
  } AS labels,
  EXISTS { MATCH (n:Graphmem&Head) WHERE any(name IN keys(n) WHERE NOT name IN $of_head) }
  OR EXISTS { MATCH (n:Graphmem&Jotting) WHERE any(name IN keys(n) WHERE NOT name IN $of_state) }
  OR EXISTS {
    MATCH (n:Graphmem) WHERE NOT n:Jotting
      AND any(value IN [name IN keys(n) WHERE NOT name IN $times + 'embedding' | n[name]] WHERE NOT {{is_plain}})
  }
  OR EXISTS {
    MATCH ()-[r]->() WHERE any(value IN [name IN keys(r) WHERE name <> 'created_at' | r[name]] WHERE NOT {{is_plain}})
  } AS properties;

// name: index_names
// Every database has its lookup indexes, and a constraint's own index goes with the constraint.
SHOW INDEXES YIELD name, type, owningConstraint WHERE type <> 'LOOKUP' AND owningConstraint IS NULL RETURN name;

// name: constraint_names
SHOW CONSTRAINTS YIELD name;
