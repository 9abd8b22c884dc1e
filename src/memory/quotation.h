/*
 * quotation.h - whether a text is the owner's own words.
 */
#pragma once

#include "base/json.h"

/*
 * Whether text is whole sentences from the array of strings said, and nothing
 * else. Part of a sentence will not do: "do not pay Bob" holds "pay Bob".
 */
bool quotation_is_whole(const char *text, const json_t *said);
