#include "state/digest_key.h"

#include <string.h>

#include "base/id.h"

#define ROW "digest-key"
#define KEY_LENGTH 52 /* of five bits each */
#define DIGEST_LENGTH 32

char *
keyed_digest(Store *store, const json_t *value)
{
	if (!value)
		return NULL;
	g_autoptr(json_t) row = table_get(store_table(store), ROW);
	g_autofree char *key =
	    row ? g_strdup(json_string_value(row)) : id_random(KEY_LENGTH);
	if (!row)
		store_put(store, ROW, json_string(key));

	g_autofree char *text =
	    json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
	char *digest = g_compute_hmac_for_string(
	    G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), text, -1);
	digest[DIGEST_LENGTH] = '\0';
	return digest;
}
