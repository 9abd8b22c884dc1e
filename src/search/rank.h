/*
 * rank.h - the best hits in an index that is up to date.
 */
#pragma once

#include "search/index.h"
#include "search/search.h"

/* An array of Hit. vector is the query's, or NULL. */
GPtrArray *rank_hits(Index *index, const Lookup *lookup, GBytes *vector);

/* For a lookup without a query. */
GPtrArray *rank_threads(Index *index, const Lookup *lookup);
