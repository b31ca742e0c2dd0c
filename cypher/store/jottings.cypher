// Jottings have no kind and no links, and are written without the Head's lock.

// name: jot
UNWIND $rows AS row
MERGE (j:Graphmem {id: row.id})
SET j:Jotting, j.name = row.book, j.book = row.book, j.entry = row.key, j.scope = row.scope, j.about = row.about,
    j.data = row.data, j.at = row.at;

// name: jotting
j {.book, key: j.entry, .scope, .about, .data, at: toString(j.at)};

// name: jotting_by_key
MATCH (j:Graphmem {id: $id}) WHERE $scopes IS NULL OR j.scope IN $scopes
RETURN {{jotting}} AS jotting;

// name: jottings
MATCH (j:Graphmem {book: $book}) WHERE $scopes IS NULL OR j.scope IN $scopes
RETURN {{jotting}} AS jotting ORDER BY j.at DESC LIMIT $limit;

// name: erase
MATCH (j:Graphmem:Jotting) WHERE j.book IS NOT NULL AND (j.about IN $about OR j.at < $before) DELETE j;
