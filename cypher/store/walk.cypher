// One query for the whole walk: {{steps}} is the section `step`, once for each.

// name: walk
MATCH (n:Graphmem) WHERE n.id IN $seeds AND n.scope IN $scopes
WITH collect(n) AS reached
WITH reached, [] AS followed, $steps AS steps
{{steps}}
RETURN
  COLLECT { UNWIND reached AS n RETURN {{node}} } + COLLECT {
    MATCH (n:Graphmem) WHERE n.id IN $also AND n.scope IN $scopes AND NOT n IN reached RETURN {{node}}
  } AS nodes,
  COLLECT { UNWIND followed AS r WITH DISTINCT r RETURN {{link}} } AS links,
  COLLECT {
    UNWIND followed AS r
    WITH DISTINCT endNode(r) AS target, type(r) AS type
    RETURN [target.id, type, COUNT { (target)<-[r]-() WHERE type(r) = type AND {{link_scope}} IN $scopes }]
  } AS in_degree;

// name: step
CALL (reached, steps) {
  UNWIND reached AS near
  WITH near, head(steps) AS step
  CALL (near, step) {
    MATCH (near)-[r]-(far:Graphmem)
    WHERE (type(r) IN step.types OR '*' IN step.types AND r.named)
      AND (step.direction = 'both' OR (step.direction = 'out') = (startNode(r) = near))
      AND {{link_scope}} IN $scopes AND far.scope IN $scopes AND far.status = 'active'
    WITH r, far ORDER BY {{link_weight}} DESC, far.key, type(r)
    WITH collect([r, far])[..step.fan_out] AS heaviest
    UNWIND heaviest AS pair
    RETURN pair[0] AS r, pair[1] AS far
  }
  RETURN collect(r) AS links, collect(far) AS ends
}
WITH COLLECT { UNWIND reached + ends AS n RETURN DISTINCT n } AS reached, followed + links AS followed, tail(steps) AS steps;
