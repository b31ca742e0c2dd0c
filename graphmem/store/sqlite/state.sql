-- The state entries. `book` holds the namespace.
CREATE TABLE jottings (
    book TEXT NOT NULL,
    key TEXT NOT NULL,
    scope TEXT NOT NULL,
    about TEXT NOT NULL,
    data TEXT NOT NULL,
    at TEXT NOT NULL,
    UNIQUE (book, key)
);
CREATE INDEX jottings_by_time ON jottings (book, at);
