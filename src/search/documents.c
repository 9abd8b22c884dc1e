#include "search/documents.h"

#include <string.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define DOCUMENT_LIMIT (64 * MIB)
#define TIME_PER_LOOKUP (10 * G_TIME_SPAN_SECOND)

void
conversions_clear(Conversions *conversions)
{
	json_decref(conversions->missing);
	json_decref(conversions->unreadable);
}

char *
conversions_read(Conversions *conversions, const Sources *sources, const char *path,
    int fd, const int *stop, bool *again)
{
	g_autofree char *name = g_utf8_make_valid(strrchr(path, '/') + 1, -1);
	const char *extension = strrchr(name, '.') ?: "";
	*again = true;
	if (strings_have(conversions->unreadable, extension))
		return NULL;
	if (conversions->spent > TIME_PER_LOOKUP) {
		conversions->waiting++;
		return NULL;
	}
	*again = false;
	g_autoptr(GBytes) bytes = file_read_fd(fd, path, DOCUMENT_LIMIT, NULL);
	if (!bytes)
		return NULL;
	if (!doctype_is_convertible(sources->converters, bytes, "", name)) {
		g_auto(Decoded) decoded = charset_is_text(bytes)
		    ? charset_decode_bytes(bytes, NULL)
		    : (Decoded){ 0 };
		return g_steal_pointer(&decoded.text);
	}

	conversions->missing = conversions->missing ?: json_array();
	conversions->unreadable = conversions->unreadable ?: json_array();
	g_autoptr(GError) err = NULL;
	gint64 start = g_get_monotonic_time();
	char *text = conversions->convert(sources->path, sources->converters, name, bytes,
	    stop, conversions->missing, &err);
	conversions->spent += g_get_monotonic_time() - start;
	if (err && error_status(err) == EX_UNAVAILABLE)
		strings_add(conversions->unreadable, extension);
	*again = err &&
	    (error_status(err) == EX_UNAVAILABLE || (stop && g_atomic_int_get(stop)));
	return text;
}
