#include "outbox/digest.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* A digest's size: well within MAX_PARTS parts of the strictest service. */
#define FULL (24 * KIB)

void
digest_add(Digest *digest, const Message *message, GTimeZone *zone)
{
	if (!digest->entries)
		digest->entries = json_object();
	digest->count++;
	digest->tainted |= message->tainted;
	digest->private |= message->private;
	digest->personal |= message->personal;
	digest->literal |= !message->markdown || json_array_size(message->saw);

	json_t *entry = json_object_get(digest->entries, message->text);
	if (!entry) {
		g_autofree char *time = time_format_as(message->time, zone, "%a %R");
		g_autofree char *thread = text_line(message->thread, 60);
		g_autofree char *topic = text_line(message->topic ?: "", 60);
		g_autofree char *heading = g_strdup_printf(
		    "%s, %s%sthread %s", time, topic, *topic ? ", " : "", thread);
		entry = json_pack("{ss s[] s[]}", "heading", heading, "did", "saw");
		json_object_set_new(digest->entries, message->text, entry);
		digest->size += strlen(heading) + strlen(message->text);
	}
	json_object_set_new(entry, "count", json_integer(field_int(entry, "count") + 1));
	strings_add_all(json_object_get(entry, "did"), message->did);
	strings_add_all(json_object_get(entry, "saw"), message->saw);
}

bool
digest_is_full(const Digest *digest)
{
	return digest->size >= FULL;
}

char *
digest_text(const Digest *digest)
{
	GString *out = g_string_new(NULL);
	g_string_printf(out, "A digest of %zu messages", digest->count);
	const char *text;
	json_t *entry;
	json_object_foreach(digest->entries, text, entry) {
		g_autofree char *did = strings_join(json_object_get(entry, "did"), ", ");
		g_string_append_printf(out, "\n\n## %s", field_str(entry, "heading"));
		if (field_int(entry, "count") > 1)
			g_string_append_printf(out, ", %" G_GINT64_FORMAT " times",
			    field_int(entry, "count"));
		g_string_append_printf(out, "%s%s\n%s", *did ? "; did: " : "", did, text);
		g_autofree char *saw = message_saw_line(json_object_get(entry, "saw"));
		if (saw)
			g_string_append_printf(out, "\n%s", saw);
	}
	return g_string_free(out, FALSE);
}

void
digest_clear(Digest *digest)
{
	json_decref(digest->entries);
	*digest = (Digest){ 0 };
}
