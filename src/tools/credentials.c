#include "tools/credentials.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-."

char *
credentials_fill(Secrets *secrets, const char *text, GError **err)
{
	g_autoptr(GString) filled = g_string_new(NULL);
	while (*text) {
		size_t length = *text == '{' ? strspn(text + 1, NAME_CHARACTERS) : 0;
		if (!length || text[length + 1] != '}') {
			g_string_append_c(filled, *text++);
			continue;
		}
		g_autofree char *name = g_strndup(text + 1, length);
		const char *secret = secrets_get(secrets, name, err);
		if (!secret)
			return NULL;
		g_string_append(filled, secret);
		text += length + 2;
	}
	return g_string_free(g_steal_pointer(&filled), FALSE);
}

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
