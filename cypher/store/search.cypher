// Both indexes are held to the partitions in play before they take their top k.

// name: search
// Vectors count only while the head names their model. The state entries that were asked for come along.
MATCH (h:Graphmem {id: 'head'})
WITH h.model AS model, h.model = $model AS fits
CALL (fits) {
  UNWIND $kinds AS asked
  WITH asked, COLLECT {
    UNWIND asked.partitions AS partition
    WITH partition WHERE EXISTS { MATCH (:Graphmem {shelf: partition}) }
    RETURN partition
  } AS stocked
  CALL (asked, stocked, fits) {
    CALL (asked, stocked, fits) {
      {{candidates}}
    }
    WITH DISTINCT n
    RETURN collect([{{node}}, n.terms, CASE WHEN fits THEN 2 * vector.similarity.cosine(n.embedding, $vector) - 1 END])
      AS hits
  }
  RETURN collect([
    asked.kind,
    hits,
    COUNT { MATCH (n:Graphmem) WHERE n.shelf IN [each IN stocked WHERE asked.count] },
    COLLECT {
      UNWIND asked.each_term AS query
      RETURN COUNT {
        WITH query WHERE stocked <> []
        {{all_by_words}}
        RETURN n
      }
    }
  ]) AS found
}
RETURN model, found, COLLECT { MATCH (j:Graphmem) WHERE j.id IN $slots RETURN {{state_entry}} } AS entries;

// name: words_alone
UNWIND asked.all_terms AS query
WITH query WHERE stocked <> []
{{best_by_words}}
RETURN n;

// name: words_and_vector
// Once for each partition: the first versions with SEARCH filter by equality only.
{{words_alone}}
UNION ALL
UNWIND [each IN stocked WHERE fits] AS partition
MATCH (n:Graphmem)
  SEARCH n IN (VECTOR INDEX graphmem_vectors FOR $vector WHERE n.shelf = partition LIMIT $probe) SCORE AS score
WITH n ORDER BY score DESC
WITH collect(n) AS nearest
UNWIND nearest[..asked.limit] AS n
RETURN n;

// name: holding
UNWIND $groups AS query
{{all_by_words}}
WITH DISTINCT n WHERE n.kind = $kind
RETURN {{node}} AS node;

// name: best_by_words
MATCH (n:Graphmem) SEARCH n IN (FULLTEXT INDEX graphmem_words FOR query LIMIT $most) SCORE AS score
WITH n ORDER BY score DESC
WITH collect(n) AS best
UNWIND best[..asked.limit] AS n;

// name: best_by_words_before_2026_09
CALL db.index.fulltext.queryNodes('graphmem_words', query, {limit: asked.limit}) YIELD node AS n;

// name: all_by_words
MATCH (n:Graphmem) SEARCH n IN (FULLTEXT INDEX graphmem_words FOR query LIMIT 2147483647);

// name: all_by_words_before_2026_09
CALL db.index.fulltext.queryNodes('graphmem_words', query) YIELD node AS n;

// name: vector_dimensions
SHOW VECTOR INDEXES YIELD name, options WHERE name = 'graphmem_vectors'
RETURN options.indexConfig['vector.dimensions'] AS dimensions;

// name: drop_vector_index
DROP INDEX graphmem_vectors IF EXISTS;

// name: create_vector_index
CREATE VECTOR INDEX graphmem_vectors IF NOT EXISTS FOR (n:Graphmem) ON n.embedding WITH [n.shelf]
OPTIONS {indexConfig: {
  `vector.dimensions`: $dimensions, `vector.similarity_function`: 'cosine', {{exact_vectors}}
}};

// name: exact_vectors
`vector.quantization.type`: 'none';

// name: exact_vectors_before_2026_06
`vector.quantization.enabled`: false;

// name: drop_some_vectors
MATCH (n:Graphmem) WHERE n.shelf IS NOT NULL AND n.awaiting_vector IS NULL
WITH n LIMIT 5000
SET n.embedding = null, n.awaiting_vector = true
RETURN count(n) AS dropped;
