#include "daemon/run/prompts.h"

#include <string.h>

#include "agent/prompt_text.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/memory/context.h"
#include "daemon/tools/calls.h"

#define MOST_KEPT 32

typedef struct Prompts {
	GHashTable *by_digest; /* owns them */
	GHashTable *current;   /* by taint and list of tools */
	guint context_version, calls_version;
	char *instructions;
} Prompts;

static void
cached_free(void *data)
{
	CachedPrompt *cached = data;
	prompt_unref(cached->prompt);
	g_bytes_unref(cached->file);
	g_free(cached->digest);
	g_free(cached->tools_digest);
	g_free(cached->system);
	g_free(cached);
}

static char *
path_of(const char *digest)
{
	return g_strdup_printf(PROMPTS_DIR "/%s.json", digest);
}

/* digest is NULL for a prompt that has no file yet. */
static CachedPrompt *
cache_prompt(Prompts *prompts, const json_t *content, const char *digest)
{
	if (g_hash_table_size(prompts->by_digest) >= MOST_KEPT) {
		g_hash_table_remove_all(prompts->current);
		g_hash_table_remove_all(prompts->by_digest);
	}
	g_autofree char *text = json_to_text(content),
	                *tools = json_to_text(json_object_get(content, "tools"));
	g_autofree char *name =
	    digest ? g_strdup(digest) : text_digest(text, strlen(text));
	CachedPrompt *cached = g_hash_table_lookup(prompts->by_digest, name);
	if (cached)
		return cached;

	cached = g_new0(CachedPrompt, 1);
	cached->digest = g_steal_pointer(&name);
	cached->tools_digest = text_digest(tools, strlen(tools));
	cached->system = g_strdup(field_str(content, "system"));
	cached->prompt = prompt_new(cached->system, json_object_get(content, "tools"));
	cached->file = bytes_take_text(g_steal_pointer(&text));
	g_hash_table_insert(prompts->by_digest, cached->digest, cached);
	return cached;
}

static Prompts *
refreshed(Desk *desk)
{
	Prompts *prompts = desk->prompts;
	guint context = context_version(desk), calls = calls_version(desk);
	if (prompts->instructions && context == prompts->context_version &&
	    calls == prompts->calls_version)
		return prompts;
	const char *instructions = context_instructions(desk);
	g_hash_table_remove_all(prompts->current);
	g_free(prompts->instructions);
	prompts->instructions = text_digest(instructions, strlen(instructions));
	prompts->context_version = context;
	prompts->calls_version = calls;
	return prompts;
}

const char *
prompts_instructions_digest(Desk *desk)
{
	return refreshed(desk)->instructions;
}

const CachedPrompt *
prompts_current(Desk *desk, bool tainted, const ThreadSettings *settings)
{
	Prompts *prompts = refreshed(desk);
	g_autoptr(GString) key = g_string_new(tainted ? "tainted" : "clean");
	if (settings->tools)
		json_append_text(key, settings->tools);
	CachedPrompt *cached = g_hash_table_lookup(prompts->current, key->str);
	if (cached)
		return cached;

	g_autofree char *system = prompt_text_system(
	    context_instructions(desk), context_indexes(desk, tainted));
	g_autoptr(json_t) content = json_pack(
	    "{ss so*}", "system", system, "tools", calls_prompt_offer(desk, settings));
	secrets_redact_json(desk->secrets, content);
	cached = cache_prompt(prompts, content, NULL);
	g_hash_table_insert(prompts->current, g_strdup(key->str), cached);
	return cached;
}

const CachedPrompt *
prompts_find(Desk *desk, const char *digest)
{
	const CachedPrompt *cached =
	    g_hash_table_lookup(desk->prompts->by_digest, digest);
	if (cached)
		return cached;
	g_autofree char *path = path_of(digest);
	g_autoptr(GBytes) bytes = store_read(desk->store, path, 64 * MIB, NULL);
	g_autoptr(json_t) content = bytes
	    ? json_from_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
	    : NULL;
	return field_str(content, "system") ? cache_prompt(desk->prompts, content, digest)
	                                    : NULL;
}

void
prompts_save(Desk *desk, const char *digest)
{
	/* Check for the file once a second: retention removes those no transcript names.
	 */
	CachedPrompt *cached = g_hash_table_lookup(desk->prompts->by_digest, digest);
	if (ABS(desk_now(desk) - cached->saved) < G_TIME_SPAN_SECOND)
		return;
	cached->saved = desk_now(desk);
	g_autofree char *path = path_of(digest);
	if (!file_exists(desk->root, path))
		store_create(desk->store, path, cached->file);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->prompts = g_new0(Prompts, 1);
	desk->prompts->by_digest =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, cached_free);
	desk->prompts->current =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return true;
}

static void
stop(Desk *desk)
{
	g_hash_table_unref(desk->prompts->current);
	g_hash_table_unref(desk->prompts->by_digest);
	g_free(desk->prompts->instructions);
	g_free(desk->prompts);
}

const Part prompts_part = { .start = start, .stop = stop };
