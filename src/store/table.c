#include "store/table.h"

#include <string.h>

struct Table {
	GBytes *snapshot;
	const char *start, *end;
	GTree *changes; /* key to value; NULL hides a row of the snapshot */
};

static int
by_key(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(a, b);
}

Table *
table_new(GBytes *rows)
{
	Table *table = g_new0(Table, 1);
	table->changes = g_tree_new_full(by_key, NULL, g_free, g_free);
	table_rebase(table, rows);
	return table;
}

void
table_free(Table *table)
{
	g_bytes_unref(table->snapshot);
	g_tree_unref(table->changes);
	g_free(table);
}

void
table_rebase(Table *table, GBytes *rows)
{
	GBytes *old = table->snapshot;
	size_t size = g_bytes_get_size(rows);
	table->snapshot = g_bytes_ref(rows);
	g_bytes_unref(old);
	table->start = size ? g_bytes_get_data(rows, NULL) : "";
	table->end = table->start + size;
}

static const char *
line_after(const Table *table, const char *line)
{
	return (const char *)memchr(line, '\n', table->end - line) + 1;
}

/* Orders a line of the snapshot against a key, as strcmp() would its key. */
static int
compare_line(const char *line, const char *key)
{
	while (*key && *line == *key)
		line++, key++;
	return ((guchar)*line < ' ' ? 0 : (guchar)*line) - (guchar)*key;
}

/* The first line, at or after low, whose key is not before key. */
static const char *
seek(const Table *table, const char *low, const char *key)
{
	for (const char *high = table->end; low < high;) {
		const char *newline = memrchr(low, '\n', (high - low) / 2);
		const char *line = newline ? newline + 1 : low;
		if (compare_line(line, key) < 0)
			low = line_after(table, line);
		else
			high = line;
	}
	return low;
}

static bool
is_at(const Table *table, const char *line, const char *key)
{
	return line < table->end && compare_line(line, key) == 0;
}

static const char *
find(const Table *table, const char *key, size_t *size)
{
	void *changed = NULL;
	if (g_tree_lookup_extended(table->changes, key, NULL, &changed)) {
		*size = changed ? strlen(changed) : 0;
		return changed;
	}
	const char *line = seek(table, table->start, key);
	if (!is_at(table, line, key))
		return NULL;
	const char *value = line + strlen(key) + 1;
	*size = MAX(line_after(table, line) - 1 - value, 0);
	return value;
}

json_t *
table_get(const Table *table, const char *key)
{
	size_t size = 0;
	const char *value = find(table, key, &size);
	return value ? json_from_text(value, size, NULL) : NULL;
}

bool
table_has(const Table *table, const char *key)
{
	size_t size = 0;
	return find(table, key, &size) != NULL;
}

void
table_set(Table *table, const char *key, const char *value)
{
	if (value || is_at(table, seek(table, table->start, key), key))
		g_tree_insert(table->changes, g_strdup(key), g_strdup(value));
	else
		g_tree_remove(table->changes, key);
}

void
table_scan(const Table *table, const char *prefix, TableVisit *visit, void *data)
{
	const char *line = seek(table, table->start, prefix);
	GTreeNode *node = g_tree_lower_bound(table->changes, prefix);
	g_autoptr(GString) own_key = g_string_new(NULL);
	while (line < table->end || node) {
		int order = !node        ? -1
		    : line == table->end ? 1
		                         : compare_line(line, g_tree_node_key(node));
		const char *next = order <= 0 ? line_after(table, line) : line;
		const char *key, *value;
		size_t size;
		if (order < 0) {
			size_t length = strcspn(line, "\t\n");
			key = g_string_append_len(
			    g_string_truncate(own_key, 0), line, (gssize)length)
			          ->str;
			value = line + length + 1;
			size = MAX(next - 1 - value, 0);
		} else {
			key = g_tree_node_key(node);
			value = g_tree_node_value(node);
			size = value ? strlen(value) : 0;
			node = g_tree_node_next(node);
		}
		line = next;
		if (!g_str_has_prefix(key, prefix) ||
		    (value && !visit(key, value, size, data)))
			return;
	}
}

static void
row_free(void *data)
{
	Row *row = data;
	g_free(row->key);
	json_decref(row->value);
	g_free(row);
}

typedef struct {
	GPtrArray *rows;
	size_t prefix, limit;
} RowCollector;

static bool
collect(const char *key, const char *value, size_t size, void *data)
{
	RowCollector *collector = data;
	Row *row = g_new(Row, 1);
	row->key = g_strdup(key);
	row->name = row->key + collector->prefix;
	row->value = json_from_text(value, size, NULL);
	g_ptr_array_add(collector->rows, row);
	return collector->rows->len != collector->limit;
}

GPtrArray *
table_rows(const Table *table, const char *prefix, size_t limit)
{
	RowCollector collector = { g_ptr_array_new_with_free_func(row_free),
		strlen(prefix), limit };
	table_scan(table, prefix, collect, &collector);
	return collector.rows;
}

json_t *
table_values(const Table *table, const char *prefix)
{
	g_autoptr(GPtrArray) rows = table_rows(table, prefix, 0);
	json_t *values = json_array();
	for (guint i = 0; i < rows->len; i++)
		json_array_append(values, ((const Row *)rows->pdata[i])->value);
	return values;
}

static bool
count(G_GNUC_UNUSED const char *key, G_GNUC_UNUSED const char *value,
    G_GNUC_UNUSED size_t size, void *total)
{
	++*(size_t *)total;
	return true;
}

size_t
table_count(const Table *table, const char *prefix)
{
	size_t total = 0;
	table_scan(table, prefix, count, &total);
	return total;
}

GBytes *
table_fold(Table *table)
{
	GString *out = g_string_sized_new(table->end - table->start);
	const char *copied = table->start;
	for (GTreeNode *node = g_tree_node_first(table->changes); node;
	     node = g_tree_node_next(node)) {
		const char *key = g_tree_node_key(node), *value = g_tree_node_value(node);
		const char *line = seek(table, copied, key);
		g_string_append_len(out, copied, line - copied);
		copied = is_at(table, line, key) ? line_after(table, line) : line;
		if (!value)
			continue;
		g_string_append_c(g_string_append(out, key), '\t');
		g_string_append_c(g_string_append(out, value), '\n');
	}
	g_string_append_len(out, copied, table->end - copied);

	GBytes *rows = g_string_free_to_bytes(out);
	g_tree_remove_all(table->changes);
	table_rebase(table, rows);
	return rows;
}
