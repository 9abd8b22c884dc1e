#include "daemon/tools/catalog.h"

#include "agent/indirect_call.h"
#include "base/schema.h"
#include "daemon/history/history.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/calls.h"
#include "sys/sandbox.h"

/* Debounce reports of faults: a new tool takes a few commands to make. */
#define DEBOUNCE_MS 2000

struct Catalog {
	Desk *desk;
	GPtrArray *tools;
	GHashTable *faults; /* name to reason */
	bool sandbox, stale;
	guint version, debounce;
};

Tool *
catalog_load(
    const char *desk, const Builtin *const *builtins, const char *name, GError **err)
{
	if (builtin_find(builtins, name) || g_str_equal(name, MORE_TOOLS)) {
		fail(err, EX_CONFIG,
		    TOOLS_DIR "/%s: a built-in tool has this name; rename it", name);
		return NULL;
	}
	return tool_load(desk, name, err);
}

static void
add(Catalog *catalog, Tool *tool)
{
	if (catalog->sandbox || !tool_needs_sandbox(tool))
		g_ptr_array_add(catalog->tools, tool_ref(tool));
}

static void
restore_tools(Catalog *catalog)
{
	const Desk *desk = catalog->desk;
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "tool/", 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		g_autoptr(Tool) tool = tool_parse(
		    desk->path, row->name, field_str(row->value, "text"), NULL);
		if (tool)
			add(catalog, tool);
	}
}

static void
save_tools(Catalog *catalog)
{
	const Desk *desk = catalog->desk;
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "tool/", 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (!catalog_find(catalog, row->name))
			store_delete(desk->store, row->key);
	}
	for (guint i = 0; i < catalog->tools->len; i++) {
		const Tool *tool = catalog->tools->pdata[i];
		g_autofree char *key = g_strconcat("tool/", tool->name, NULL);
		g_autoptr(json_t) row = table_get(desk->table, key);
		if (!field_is(row, "text", tool->text))
			store_put(
			    desk->store, key, json_pack("{ss}", "text", tool->text));
	}
}

static void
read_tools(Catalog *catalog)
{
	g_autoptr(GPtrArray) names = tool_names(catalog->desk->root);
	for (guint i = 0; i < names->len; i++) {
		g_autoptr(GError) err = NULL;
		g_autoptr(Tool) tool = catalog_load(
		    catalog->desk->path, catalog->desk->builtins, names->pdata[i], &err);
		if (tool)
			add(catalog, tool);
		else
			g_hash_table_insert(catalog->faults,
			    g_utf8_make_valid(names->pdata[i], -1),
			    g_utf8_make_valid(err->message, -1));
	}
}

static void
refresh(Catalog *catalog)
{
	if (!catalog->stale)
		return;
	bool frozen = history_is_frozen(catalog->desk);
	if (frozen && catalog->version)
		return;
	g_ptr_array_set_size(catalog->tools, 0);
	g_hash_table_remove_all(catalog->faults);
	catalog->sandbox = sandbox_is_available(NULL);
	catalog->stale = frozen;
	catalog->version++;
	if (frozen) {
		restore_tools(catalog);
	} else {
		read_tools(catalog);
		save_tools(catalog);
	}
}

void
catalog_report_faults(Catalog *catalog)
{
	Desk *desk = catalog->desk;
	refresh(catalog);
	if (catalog->sandbox)
		messages_all_clear(desk, "sandbox");
	else
		messages_notice(desk, NULL, "sandbox",
		    "The shell and all sandboxed tools are off. Install bubblewrap, then restart nightdesk.");

	for (guint i = 0; i < catalog->tools->len; i++) {
		const Tool *tool = catalog->tools->pdata[i];
		g_autofree char *cause = g_strconcat("tool/", tool->name, NULL);
		g_autofree char *unchecked = schema_unchecked(tool->parameters);
		if (unchecked)
			messages_notice(desk, NULL, cause,
			    "Not all of the parameters of the tool %s are checked: %s",
			    tool->name, unchecked);
		else
			messages_all_clear(desk, cause);
	}
	GHashTableIter faults;
	g_hash_table_iter_init(&faults, catalog->faults);
	for (void *name, *reason; g_hash_table_iter_next(&faults, &name, &reason);) {
		g_autofree char *cause = g_strconcat("tool/", name, NULL);
		messages_notice(desk, NULL, cause, "The tool %s is off: %s", (char *)name,
		    (char *)reason);
	}
}

static void
on_debounced(void *data)
{
	Catalog *catalog = data;
	catalog->debounce = 0;
	catalog_report_faults(catalog);
}

static void
on_change(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *data)
{
	Catalog *catalog = data;
	catalog->stale = true;
	g_clear_handle_id(&catalog->debounce, g_source_remove);
	catalog->debounce = g_timeout_add_once(DEBOUNCE_MS, on_debounced, catalog);
}

Catalog *
catalog_new(Desk *desk)
{
	Catalog *catalog = g_new(Catalog, 1);
	*catalog = (Catalog){ .desk = desk,
		.tools = g_ptr_array_new_with_free_func((GDestroyNotify)tool_unref),
		.faults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.stale = true };
	watch_add(desk->watch, TOOLS_DIR, true, on_change, catalog);
	return catalog;
}

void
catalog_free(Catalog *catalog)
{
	watch_remove(catalog->desk->watch, catalog);
	g_clear_handle_id(&catalog->debounce, g_source_remove);
	g_ptr_array_unref(catalog->tools);
	g_hash_table_unref(catalog->faults);
	g_free(catalog);
}

const GPtrArray *
catalog_tools(Catalog *catalog)
{
	refresh(catalog);
	return catalog->tools;
}

Tool *
catalog_find(Catalog *catalog, const char *name)
{
	const GPtrArray *tools = catalog_tools(catalog);
	for (guint i = 0; i < tools->len; i++)
		if (g_str_equal(((Tool *)tools->pdata[i])->name, name))
			return tools->pdata[i];
	return NULL;
}

const char *
catalog_fault(Catalog *catalog, const char *name)
{
	refresh(catalog);
	return g_hash_table_lookup(catalog->faults, name);
}

bool
catalog_has_sandbox(Catalog *catalog)
{
	refresh(catalog);
	return catalog->sandbox;
}

guint
catalog_version(Catalog *catalog)
{
	refresh(catalog);
	return catalog->version;
}
