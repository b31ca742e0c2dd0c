// Every index is anchored on the label Graphmem, so another graph in the same database is never touched.

// name: unique_id
CREATE CONSTRAINT graphmem_id IF NOT EXISTS FOR (n:Graphmem) REQUIRE n.id IS UNIQUE;

// name: unique_address
CREATE CONSTRAINT graphmem_address IF NOT EXISTS FOR (n:Graphmem) REQUIRE (n.kind, n.key, n.scope) IS UNIQUE;

// name: by_kind
CREATE INDEX graphmem_kind IF NOT EXISTS FOR (n:Graphmem) ON (n.kind);

// name: by_key
CREATE INDEX graphmem_key IF NOT EXISTS FOR (n:Graphmem) ON (n.key);

// name: by_seq
CREATE INDEX graphmem_seq IF NOT EXISTS FOR (n:Graphmem) ON (n.kind, n.seq);

// name: by_shelf
// `shelf` holds a node's partition: its kind, status and scope in one value. Only nodes that can be searched for have one.
CREATE INDEX graphmem_shelf IF NOT EXISTS FOR (n:Graphmem) ON (n.shelf);

// name: by_awaiting_vector
CREATE INDEX graphmem_awaiting_vector IF NOT EXISTS FOR (n:Graphmem) ON (n.awaiting_vector);

// name: by_book
CREATE INDEX graphmem_book IF NOT EXISTS FOR (n:Graphmem) ON (n.book);

// name: by_words
// Terms arrive tokenized, so the analyzer has only to split them.
CREATE FULLTEXT INDEX graphmem_words IF NOT EXISTS FOR (n:Graphmem) ON EACH [n.terms, n.shelf]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace', `fulltext.eventually_consistent`: false}};
