// Questions to ask in Neo4j Browser. A section's first line is its title. Where it goes on with `WITH '' AS about`,
// put part of a name between the quotes; left empty, it picks something. Each runs as Cypher 5 and as Cypher 25.

// name: map
// From signals to genes to documents
WITH '' AS about
MATCH (gene:Graphmem:Gene {status: 'active'}) WHERE toLower(gene.name) CONTAINS toLower(about)
WITH gene ORDER BY COUNT { (gene)-[:DISPATCHES]->()-[:LOADS]->() } DESC, gene.name LIMIT 2
WITH gene, gene.signals[..2] + gene.signals[-1..] + gene.constraints[..2] AS few
RETURN
  COLLECT { MATCH path = (gene)-[:TRIGGERS|AVOIDS]-(part) WHERE part.name IN few RETURN path } AS parts,
  COLLECT { MATCH path = (gene)-[:DISPATCHES]->()-[:LOADS]->({status: 'active'}) RETURN path } AS documents;

// name: signals
// Which signals lead to this gene?
WITH '' AS about
MATCH (gene:Graphmem:Gene {status: 'active'}) WHERE toLower(gene.name) CONTAINS toLower(about)
WITH gene ORDER BY size(gene.name), gene.name LIMIT 1
MATCH path = (:Signal)-[:TRIGGERS]->(:Gene {status: 'active'})-[:REQUIRES*0..3]->(gene)
RETURN path;

// name: task
// What does this task load?
// By the signals that it holds word for word. `graphmem route TASK --cypher` goes by meaning too.
WITH '' AS about
MATCH (signal:Graphmem:Signal)-[:TRIGGERS]->(first {status: 'active'})
WHERE about = '' OR toLower(about) CONTAINS toLower(signal.name)
WITH about, signal, first ORDER BY COUNT { (first)-[:DISPATCHES|LOADS]->() } DESC, signal.name
WITH about, collect([signal, first]) AS fits
UNWIND CASE about WHEN '' THEN fits[..1] ELSE fits END AS fit
WITH fit[0] AS signal, fit[1] AS first
MATCH path = (signal)-[:TRIGGERS]->(first)-[:REQUIRES|DISPATCHES|LOADS|AVOIDS*0..4]->()
WHERE all(node IN nodes(path) WHERE node.status = 'active')
RETURN path;

// name: failures
// Which warnings came from failures?
MATCH path = (task:Graphmem:Episode)<-[:LEARNED_FROM]-(learned {status: 'active'})
WHERE size(learned.constraints) > 0 AND (task.outcome = 'failure' OR 'error' IN keys(learned))
WITH path, task, learned ORDER BY task.created_at DESC LIMIT 25
OPTIONAL MATCH offered = (offer:Graphmem:Proposal {type: 'warning'})-[:ABOUT]->(:Gene)
WHERE offer.text IN learned.constraints
RETURN learned.constraints AS warnings, path, offered;

// name: around
// What is around this page?
WITH '' AS about
MATCH (page:Graphmem {status: 'active'})
WHERE page.kind IN ['page', 'crystal'] AND (toLower(page.name) CONTAINS toLower(about) OR page.key = about)
WITH page ORDER BY about IN [page.name, page.key] DESC, COUNT { (page)-[:LINKS_TO|MENTIONS]-() } DESC, page.key LIMIT 1
OPTIONAL MATCH path = (page)-[link]-({status: 'active'}) WHERE NOT type(link) IN ['HAS_CHUNK', 'TOUCHED']
RETURN page, path ORDER BY link.weight DESC LIMIT 40;

// name: hubs
// Which pages are the hubs?
MATCH (other:Graphmem {status: 'active'})-[link]->(page:Graphmem {status: 'active'})
WHERE page.kind IN ['page', 'crystal', 'source'] AND (type(link) IN ['LINKS_TO', 'MENTIONS', 'LOADS'] OR link.named)
RETURN page.name AS title, page.key AS slug, page.scope AS scope, count(DISTINCT other) AS backlinks
ORDER BY backlinks DESC, slug LIMIT 20;

// name: orphans
// Which pages are orphans?
MATCH (page:Graphmem {status: 'active'})
WHERE page.kind IN ['page', 'crystal', 'source'] AND page.generated IS NULL AND NOT EXISTS {
  ({status: 'active'})-[link]->(page) WHERE type(link) IN ['LINKS_TO', 'MENTIONS', 'LOADS'] OR link.named
}
RETURN page.name AS title, page.key AS slug, page.scope AS scope, page.author AS author
ORDER BY slug LIMIT 200;

// name: week
// Who wrote what this week?
WITH '' AS about
MATCH (agent:Graphmem:Agent)-[:MADE]->(change:Change)-[touch:TOUCHED]->(node)
WHERE change.created_at > datetime() - duration({days: 7}) AND agent.name CONTAINS toLower(about)
  AND touch.after IS NOT NULL AND NOT node.kind IN ['agent', 'receipt', 'file']
WITH agent, node, max(change.created_at) AS last ORDER BY last DESC, node.name
RETURN agent.name AS who, node.kind AS kind, count(*) AS written, collect(node.name)[..5] AS latest
ORDER BY who, written DESC, kind;

// name: history
// Who changed this, and when?
WITH '' AS about
MATCH (node:Graphmem) WHERE node.kind IN ['page', 'crystal', 'gene', 'route', 'skill', 'rule']
  AND (toLower(node.name) CONTAINS toLower(about) OR node.key = about)
WITH node ORDER BY about IN [node.name, node.key] DESC, node.version DESC, node.key LIMIT 1
MATCH path = (:Agent)-[:MADE]->(change:Change)-[touch:TOUCHED]->(node) WHERE touch.after IS NOT NULL
RETURN path ORDER BY change.seq DESC LIMIT 25;

// name: superseded
// What superseded this?
WITH '' AS about
MATCH path = (newer:Graphmem)-[:SUPERSEDES*1..10]->(older:Graphmem)
WHERE toLower(older.name + ' ' + older.text) CONTAINS toLower(about) AND NOT EXISTS { ()-[:SUPERSEDES]->(newer) }
RETURN path ORDER BY newer.updated_at DESC LIMIT 25;

// name: subjects
// Whom and what do statements speak of?
MATCH (statement:Graphmem:Page {type: 'fact', status: 'active'})-[:MENTIONS]->(subject:Page {status: 'active'})
WHERE subject.type <> 'fact'
WITH subject, statement ORDER BY coalesce(datetime(statement.said_at), statement.created_at) DESC
RETURN subject.name AS subject, subject.type AS type, subject.scope AS scope, count(*) AS statements,
  head(collect(statement.text)) AS latest
ORDER BY statements DESC, subject LIMIT 50;

// name: subject
// What is said of this subject, and whom does that lead to?
WITH '' AS about
MATCH (subject:Graphmem:Page {status: 'active'})<-[:MENTIONS]-(:Page {type: 'fact'})
WHERE subject.type <> 'fact' AND any(name IN subject.aliases + subject.name WHERE toLower(name) CONTAINS toLower(about))
WITH about, subject, count(*) AS statements ORDER BY subject.name = about DESC, statements DESC, subject.key LIMIT 1
MATCH path = (subject)<-[:MENTIONS]-(:Page {type: 'fact'})-[:MENTIONS|SUPERSEDES*0..1]->(:Page)
RETURN path, COLLECT { MATCH typed = (subject)-[link]-({status: 'active'}) WHERE link.named RETURN typed } AS links
LIMIT 50;
