/*
 * prices.h - what models cost, from the prices.yaml that is shipped and the desk's own.
 *
 * Both map a model's name, or PROVIDER/NAME, to its entry. Letter case, dots against
 * dashes and a date at the end of a name make no difference.
 */
#pragma once

#include "base/json.h"

#define PRICES_FILE "prices.yaml"

/* The members of a price, in USD per million tokens, for use within a schema. */
#define PRICE_PROPERTIES                                                                 \
	"\"input\": {\"type\": \"number\", \"minimum\": 0},"                             \
	"\"output\": {\"type\": \"number\", \"minimum\": 0},"                            \
	"\"cache_read\": {\"type\": \"number\", \"minimum\": 0},"                        \
	"\"cache_write\": {\"type\": \"number\", \"minimum\": 0}"

/* Whether the desk's own file is absent or sound. One that is not is passed over. */
bool prices_check(int root, GError **err);

/*
 * A price with, where they are known, window, long_prompt and long_rate; or NULL. The
 * desk's entry goes before the shipped one. root may be -1, and provider NULL.
 */
json_t *prices_find(int root, const char *provider, const char *name);
