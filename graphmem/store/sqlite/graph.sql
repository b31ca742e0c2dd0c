CREATE TABLE head (state TEXT NOT NULL);

CREATE TABLE nodes (
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    version INTEGER NOT NULL,
    author TEXT NOT NULL,
    seq INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    valid_from TEXT NOT NULL,
    valid_to TEXT,
    props TEXT NOT NULL,
    text TEXT NOT NULL,  -- last, so that reading the other columns never pages through it
    UNIQUE (kind, key, scope)
);
CREATE INDEX nodes_by_seq ON nodes (kind, seq);

CREATE TABLE links (
    source TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    target TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    author TEXT NOT NULL,
    weight REAL NOT NULL,
    derived INTEGER NOT NULL,
    named INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    props TEXT NOT NULL,
    UNIQUE (source, type, target, scope)
);
CREATE INDEX links_in ON links (target, type, scope);

-- These are the partitions: each is a kind, a status and a scope. Each indexed word starts with its partition's number,
-- so that a search never meets, and its statistics never count, the words of a scope that is not in play.
CREATE TABLE shelves (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, size INTEGER NOT NULL DEFAULT 0);

CREATE TABLE entries (
    number INTEGER PRIMARY KEY,
    node TEXT NOT NULL UNIQUE,
    shelf INTEGER NOT NULL,
    awaiting_vector INTEGER NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX entries_awaiting ON entries (node) WHERE awaiting_vector;

CREATE VIRTUAL TABLE words USING fts5 (terms, content = '', tokenize = "ascii tokenchars '_.+#'");
CREATE VIRTUAL TABLE word_counts USING fts5vocab (words, 'row');

-- Each process mirrors this table in memory by reading past the last stamp it saw. A dropped vector leaves a NULL.
CREATE TABLE vectors (stamp INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT NOT NULL UNIQUE, shelf INTEGER, vector BLOB);
