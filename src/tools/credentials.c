#include "tools/credentials.h"

#include <string.h>

/* No secret holds a NUL, so each segment between two is redacted as a string. */
GBytes *
credentials_redact(const Secrets *secrets, const GString *bytes)
{
	GString *out = g_string_sized_new(bytes->len);
	for (size_t at = 0; at < bytes->len; at += strlen(bytes->str + at) + 1) {
		const char *segment = bytes->str + at;
		g_autofree char *redacted = secrets_find(secrets, segment)
		    ? secrets_redact(secrets, segment)
		    : NULL;
		g_string_append(out, redacted ? redacted : segment);
		if (at + strlen(segment) < bytes->len)
			g_string_append_c(out, '\0');
	}
	return g_string_free_to_bytes(out);
}
