#include "base/json_lead.h"

#include <string.h>

#include <glib.h>

bool
json_leads_with(const char *text, size_t size, const char *key, const char *word)
{
	const char *const parts[] = { "{\"", key, "\":\"", word, "\"" };
	for (size_t i = 0, at = 0; i < G_N_ELEMENTS(parts); i++) {
		size_t length = strlen(parts[i]);
		if (size - at < length || memcmp(text + at, parts[i], length) != 0)
			return false;
		at += length;
	}
	return true;
}
