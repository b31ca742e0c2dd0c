// Routing's walk, from the signals that a task lit.

// name: in_view
{{link_scope}} IN $scopes AND a.scope IN $scopes AND b.scope IN $scopes
  AND a.status = 'active' AND b.status = 'active';

// name: walk_routes
CALL () {
  MATCH (a:Graphmem)-[r:TRIGGERS]->(b:Graphmem) WHERE a.id IN $lit AND {{in_view}} RETURN r
  UNION
  MATCH (a:Graphmem)-[r:TRIGGERS]->(b:Graphmem) WHERE b.id IN $fitting AND {{in_view}} RETURN r
}
WITH collect(r) AS triggers
LET steering = COLLECT {
  UNWIND triggers AS trigger
  WITH DISTINCT endNode(trigger) AS start WHERE start.id IN $fitting
  MATCH (start) ((a)-[r:REQUIRES]->(b:Graphmem) WHERE {{in_view}}){0,3} (gene)
  WITH DISTINCT gene
  MATCH (gene) ((a)-[r:DISPATCHES]->(b:Graphmem) WHERE {{in_view}}){0,1} (reached)
  RETURN DISTINCT reached
}
LET onward = COLLECT {
  UNWIND steering AS a
  MATCH (a)-[r:REQUIRES|CONFLICTS_WITH|AVOIDS|DISPATCHES|LOADS]->(b:Graphmem) WHERE {{in_view}}
  RETURN r
}
RETURN
  COLLECT { UNWIND steering + [r IN onward | endNode(r)] AS n WITH DISTINCT n RETURN {{node}} } AS nodes,
  COLLECT {
    UNWIND triggers + onward AS r
    RETURN [startNode(r).id, type(r), endNode(r).id, {{link_scope}}, {{link_weight}}]
  } AS links;
