// These run in one transaction, after lock_head.

// name: delete
MATCH (n:Graphmem) WHERE n.id IN $rows
WITH n, n.kind AS kind
DETACH DELETE n
RETURN DISTINCT kind;

// name: unlink
UNWIND $rows AS row
MATCH (a:Graphmem {id: row.source}), (b:Graphmem {id: row.target})
MATCH (a)-[r]->(b) WHERE type(r) = row.type AND {{link_scope}} = row.scope
DELETE r;

// name: set_fields
// Replacing every property also drops the node's terms and vector.
SET n = row.fields
SET n.created_at = datetime(row.fields.created_at), n.updated_at = datetime(row.fields.updated_at),
    n.valid_from = datetime(row.fields.valid_from), n.valid_to = datetime(row.fields.valid_to);

// name: create
UNWIND $rows AS row
CREATE (n:Graphmem:$(row.label))
{{set_fields}};

// name: update
UNWIND $rows AS row
MATCH (n:Graphmem {id: row.fields.id}) WHERE n.version = row.fields.version - 1
REMOVE n:$([label IN labels(n) WHERE NOT label IN ['Graphmem', row.label]])
SET n:$(row.label)
{{set_fields}}
RETURN n.id AS id;

// name: create_link
// Runs after unlink has cleared these addresses.
UNWIND $rows AS row
MATCH (a:Graphmem {id: row.source}), (b:Graphmem {id: row.target})
CREATE (a)-[r:$(row.type)]->(b)
SET r = row.fields, r.created_at = datetime(row.fields.created_at);

// name: index
UNWIND $rows AS row
MATCH (n:Graphmem {id: row.id}) WHERE n.version = row.version
SET n.terms = row.terms, n.shelf = row.partition, n.embedding = null,
    n.awaiting_vector = CASE WHEN row.vector IS NULL THEN true END
WITH n, row WHERE row.vector IS NOT NULL
CALL db.create.setNodeVectorProperty(n, 'embedding', row.vector);
