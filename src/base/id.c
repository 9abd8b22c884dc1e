#include "base/id.h"

#include <string.h>
#include <sys/random.h>

#include "base/text.h"

static const char alphabet[] = "0123456789abcdefghjkmnpqrstvwxyz";

char *
id_random(size_t length)
{
	char *id = g_malloc0(length + 1);
	if (getrandom(id, length, 0) != (ssize_t)length)
		g_error("the kernel gives no random bytes");
	for (size_t i = 0; i < length; i++)
		id[i] = alphabet[id[i] & 31];
	return id;
}

char *
id_new(Time now)
{
	char *id = id_random(ID_LENGTH);
	for (int i = 10; i >= 0; i--, now >>= 5)
		id[i] = alphabet[now & 31];
	return id;
}

char *
id_escape(const char *name)
{
	GString *out = g_string_new(*name == '.' ? "%2E" : "");
	g_string_append_uri_escaped(out, name + (*name == '.'), ":@+=,", FALSE);
	if (out->len > 200) {
		g_autofree char *digest = text_digest(name, strlen(name));
		g_string_append(g_string_truncate(out, 160), digest);
	}
	return g_string_free(out, FALSE);
}

char *
id_key(const char *prefix, const char *name)
{
	g_autofree char *escaped = id_escape(name);
	return g_strconcat(prefix, escaped, NULL);
}

char *
id_subkey(const char *prefix, const char *parent, const char *child)
{
	g_autofree char *first = id_escape(parent), *second = id_escape(child);
	return g_strconcat(prefix, first, "/", second, NULL);
}
