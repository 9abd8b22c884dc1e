#include "approvals/signature.h"

#include <stdbool.h>
#include <string.h>

#define BEGIN "-----BEGIN SSH SIGNATURE-----"
#define MAGIC "SSHSIG\0\0\0\1"

typedef struct {
	const guchar *bytes;
	size_t size;
} ByteSpan;

/* The string that starts a span: a length of four bytes, then as many bytes. */
static ByteSpan
first_string(ByteSpan span)
{
	guint32 length = 0;
	if (span.size < sizeof length)
		return (ByteSpan){ 0 };
	memcpy(&length, span.bytes, sizeof length);
	length = GUINT32_FROM_BE(length);
	if (length > span.size - sizeof length)
		return (ByteSpan){ 0 };
	return (ByteSpan){ span.bytes + sizeof length, length };
}

static char *
format_key(ByteSpan blob)
{
	ByteSpan type = first_string(blob);
	if (!type.size)
		return NULL;
	g_autofree char *name = g_strndup((const char *)type.bytes, type.size);
	if (strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-@.") != type.size)
		return NULL;
	g_autofree char *base64 = g_base64_encode(blob.bytes, blob.size);
	return g_strconcat(name, " ", base64, NULL);
}

char *
signature_read_key(const char *line)
{
	const char *base64 = strstr(line, " AAAA");
	if (!base64)
		return NULL;
	g_autofree char *word = g_strndup(base64 + 1, strcspn(base64 + 1, " \t\n"));
	gsize size = 0;
	g_autofree guchar *blob = g_base64_decode(word, &size);
	return format_key((ByteSpan){ blob, size });
}

char *
signature_key(const char *armored)
{
	if (!g_str_has_prefix(armored, BEGIN))
		return NULL;
	gsize size = 0;
	g_autofree guchar *bytes = g_base64_decode(armored + strlen(BEGIN), &size);
	size_t head = sizeof MAGIC - 1;
	if (size < head || memcmp(bytes, MAGIC, head) != 0)
		return NULL;
	return format_key(first_string((ByteSpan){ bytes + head, size - head }));
}
