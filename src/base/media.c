#include "base/media.h"

#include <string.h>

#include <glib.h>

static const struct {
	const char *type, *mark;
	size_t offset;
} kinds[] = {
	{ "image/png", "\x89PNG\r\n\x1a\n", 0 },
	{ "image/jpeg", "\xff\xd8\xff", 0 },
	{ "image/gif", "GIF87a", 0 },
	{ "image/gif", "GIF89a", 0 },
	{ "image/webp", "WEBPVP8", 8 },
	{ "application/pdf", "%PDF-", 0 },
};

const char *
media_type(const void *bytes, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		size_t length = strlen(kinds[i].mark);
		if (size >= kinds[i].offset + length &&
		    memcmp((const char *)bytes + kinds[i].offset, kinds[i].mark,
		        length) == 0)
			return kinds[i].type;
	}
	return NULL;
}
