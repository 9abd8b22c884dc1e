#include "daemon/memory/subjects.h"

#include <string.h>

#include "base/text.h"
#include "memory/note_index.h"

#define ROWS "recall/subject/"
#define MOST_FOUND 5

/* "Dr. Lee", "dr lee" and "dr-lee" are one subject. */
static char *
prefix_of(const char *subject)
{
	g_auto(GStrv) words = g_str_tokenize_and_fold(subject, NULL, NULL);
	g_autofree char *plain = *words ? g_strjoinv(" ", words) : g_strdup(subject);
	g_autofree char *digest = text_digest(plain, strlen(plain));
	return g_strdup_printf(ROWS "%.12s/", digest);
}

void
subjects_put(Desk *desk, const char *path, GBytes *bytes)
{
	if (!bytes || !strcasestr(g_bytes_get_data(bytes, NULL), "subject") ||
	    index_kind_for_file(path) != INDEX_NOTES)
		return;
	g_auto(Fact) fact = fact_read_file(bytes, NULL);
	if (!fact.subject)
		return;
	g_autofree char *prefix = prefix_of(fact.subject);
	g_autofree char *digest = text_digest(path, strlen(path));
	g_autofree char *key = g_strdup_printf("%s%.12s", prefix, digest);
	if (!table_has(desk->table, key))
		store_put(desk->store, key, json_string(path));
}

json_t *
subjects_find(Desk *desk, const char *subject)
{
	g_autofree char *prefix = prefix_of(subject);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 0);
	json_t *paths = json_array();
	for (guint i = 0; i < rows->len && json_array_size(paths) < MOST_FOUND; i++) {
		const Row *row = rows->pdata[i];
		const char *path = json_string_value(row->value);
		g_autoptr(GBytes) bytes =
		    store_read(desk->store, path, INDEX_MAX_FILE, NULL);
		g_auto(Fact) fact =
		    bytes ? fact_read_file(bytes, desk->config->zone) : (Fact){ 0 };
		g_autofree char *present = fact.subject ? prefix_of(fact.subject) : NULL;
		if (g_strcmp0(present, prefix) != 0)
			store_delete(desk->store, row->key);
		else if (fact_holds(&fact, desk_now(desk)))
			strings_add(paths, path);
	}
	return paths;
}
