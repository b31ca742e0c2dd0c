// For `graphmem doctor`: the graph as it is, with what was made by hand.

// name: survey_nodes
CALL () {
  MATCH (n:Graphmem) WHERE NOT n:Head|Jotting RETURN n
  UNION
  MATCH (:Graphmem)-[:TOUCHED]->(n:!Graphmem) RETURN n
  UNION
  UNWIND $labels AS label MATCH (n:$(label)) WHERE NOT n:Graphmem RETURN n
}
RETURN elementId(n) AS handle, labels(n) AS labels, EXISTS { (:Graphmem)-[:TOUCHED]->(n) } AS has_history,
  {{node}} AS node;

// name: survey_links
UNWIND $handles AS handle
MATCH (a)-[r]->(b) WHERE elementId(a) = handle
RETURN handle AS source, elementId(b) AS target, {{link}} AS link;

// name: claim
// Gives a node what a write needs to find it and its edges. The write that mends it follows.
UNWIND $rows AS row
MATCH (n) WHERE elementId(n) = row.handle
SET n:Graphmem, n.id = row.fields.id, n.version = row.fields.version,
    n.scope = CASE WHEN n.scope IS :: STRING NOT NULL THEN n.scope ELSE row.fields.scope END;
