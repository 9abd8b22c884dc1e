#include "base/hooksign.h"

#include <string.h>

#include "base/error.h"

#define KEY_PREFIX "whsec_"

char *
hook_sign(
    const char *secret, const char *id, const char *stamp, GBytes *body, GError **err)
{
	/* g_base64_decode() drops a last group that is not padded. */
	const char *encoded =
	    secret + (g_str_has_prefix(secret, KEY_PREFIX) ? strlen(KEY_PREFIX) : 0);
	g_autofree char *padded =
	    g_strconcat(encoded, &"==="[(strlen(encoded) + 3) % 4], NULL);
	size_t size = 0;
	g_autofree guchar *key = g_base64_decode(padded, &size);
	if (size < 8) {
		fail(err, EX_CONFIG,
		    "the secret is not " KEY_PREFIX " and a key in base64");
		return NULL;
	}

	g_autofree char *head = g_strconcat(id, ".", stamp, ".", NULL);
	g_autoptr(GHmac) mac = g_hmac_new(G_CHECKSUM_SHA256, key, size);
	g_hmac_update(mac, (const guchar *)head, -1);
	g_hmac_update(mac, g_bytes_get_data(body, NULL), (gssize)g_bytes_get_size(body));
	guint8 digest[32];
	g_hmac_get_digest(mac, digest, &(size_t){ sizeof digest });
	return g_base64_encode(digest, sizeof digest);
}
