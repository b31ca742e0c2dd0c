// The Head node holds the format version and the last Change's number. Its lock makes writes serial.

// name: server_version
CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN versions[0] AS version;

// name: await_indexes
CALL db.awaitIndexes(600);

// name: create_head
MERGE (h:Graphmem {id: 'head'}) ON CREATE SET h:Head, h.name = 'graphmem', h += $head;

// name: head
MATCH (h:Graphmem {id: 'head'}) RETURN properties(h) AS head;

// name: lock_head
MATCH (h:Graphmem {id: 'head'})
SET h.locked = true
REMOVE h.locked
RETURN properties(h) AS head;

// name: set_head
MATCH (h:Graphmem {id: 'head'}) SET h += $head;
