/*
 * update.h - bring the index into line with the files.
 */
#pragma once

#include "search/index.h"

/*
 * changed has the only files and folders that may differ; NULL is "any". A new
 * index, or one made under another config, is checked whole whatever it says.
 * False if it was halted; what is done by then is kept.
 */
bool index_update(Index *index, const Secrets *secrets, char **changed, Time now);
