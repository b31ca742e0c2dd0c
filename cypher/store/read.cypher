// {{name}} stands for the section of that name. Only sections are ever spliced in: values are parameters.

// name: node
// A field that was set by hand may have any type.
n {.*, text: CASE WHEN n.text IS :: STRING THEN left(n.text, $clip) ELSE n.text END,
   terms: null, embedding: null, shelf: null, awaiting_vector: null,
   created_at: toStringOrNull(n.created_at), updated_at: toStringOrNull(n.updated_at),
   valid_from: toStringOrNull(n.valid_from), valid_to: toStringOrNull(n.valid_to)};

// name: link_scope
// An edge that was drawn by hand may have no properties. It then has its source's scope, and a weight of 1.
coalesce(r.scope, startNode(r).scope);

// name: link_weight
coalesce(toFloatOrNull(r.weight), 1.0);

// name: link
r {.*, source: startNode(r).id, type: type(r), target: endNode(r).id, scope: {{link_scope}}, weight: {{link_weight}},
   created_at: toString(r.created_at)};

// name: find
MATCH (n:Graphmem) WHERE {{where}}
WITH n ORDER BY {{order}}, n.key, n.scope SKIP $offset LIMIT $limit
RETURN {{node}} AS node;

// name: entries
MATCH (n:Graphmem) WHERE {{where}} AND n.terms IS NOT NULL
WITH n ORDER BY n.key, n.scope
RETURN {{node}} AS node, n.terms AS terms, n.embedding AS vector;

// name: count
MATCH (n:Graphmem) WHERE {{where}}
RETURN n.kind AS kind, count(*) AS count;

// name: links_out
MATCH (n:Graphmem)-[r]->(:Graphmem) WHERE n.id IN $ids AND (type(r) IN $types OR '*' IN $types AND r.named)
RETURN {{link}} AS link ORDER BY r.created_at;

// name: links_in
MATCH (n:Graphmem)<-[r]-(:Graphmem) WHERE n.id IN $ids AND (type(r) IN $types OR '*' IN $types AND r.named)
RETURN {{link}} AS link ORDER BY r.created_at;

// name: link_addresses
// It gives one text for each node, since the driver takes far longer to read a row or a map for each link.
MATCH (n:Graphmem)-[r]-(:Graphmem) WHERE n.id IN $ids AND type(r) IN $types
WITH n, collect(
  toStringOrNull(startNode(r).id) + type(r) + toStringOrNull(endNode(r).id) + toStringOrNull({{link_scope}})
) AS addresses
RETURN collect(reduce(text = '', address IN addresses | text + address)) AS by_node;

// name: where_any
n.kind IS NOT NULL;

// name: where_kinds
n.kind IN $kinds;

// name: where_scopes
n.scope IN $scopes;

// name: where_statuses
n.status IN $statuses;

// name: where_ids
n.id IN $ids;

// name: where_keys
n.key IN $keys;

// name: where_props
all(name IN keys($props) WHERE n[name] = $props[name]);

// name: where_seq_after
n.seq > $seq_after;

// name: where_updated_after
n.updated_at > $updated_after;

// name: where_updated_before
n.updated_at < $updated_before;

// name: where_awaiting_vector
n.awaiting_vector = true;
