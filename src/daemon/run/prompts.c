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
frozen_free(void *data)
{
	CachedPrompt *frozen = data;
	prompt_unref(frozen->prompt);
	g_bytes_unref(frozen->file);
	g_free(frozen->digest);
	g_free(frozen->tools_digest);
	g_free(frozen->system);
	g_free(frozen);
}

static char *
path_of(const char *digest)
{
	return g_strdup_printf(PROMPTS_DIR "/%s.json", digest);
}

/* digest is NULL for a new one. */
static CachedPrompt *
freeze(Prompts *prompts, const json_t *content, const char *digest)
{
	if (g_hash_table_size(prompts->by_digest) >= MOST_KEPT) {
		g_hash_table_remove_all(prompts->current);
		g_hash_table_remove_all(prompts->by_digest);
	}
	g_autofree char *text = json_to_text(content),
	                *tools = json_to_text(json_object_get(content, "tools"));
	g_autofree char *name =
	    digest ? g_strdup(digest) : text_digest(text, strlen(text));
	CachedPrompt *frozen = g_hash_table_lookup(prompts->by_digest, name);
	if (frozen)
		return frozen;

	frozen = g_new0(CachedPrompt, 1);
	frozen->digest = g_steal_pointer(&name);
	frozen->tools_digest = text_digest(tools, strlen(tools));
	frozen->system = g_strdup(field_str(content, "system"));
	frozen->prompt = prompt_new(frozen->system, json_object_get(content, "tools"));
	frozen->file = bytes_take_text(g_steal_pointer(&text));
	g_hash_table_insert(prompts->by_digest, frozen->digest, frozen);
	return frozen;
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
	CachedPrompt *frozen = g_hash_table_lookup(prompts->current, key->str);
	if (frozen)
		return frozen;

	g_autofree char *system = prompt_text_system(
	    context_instructions(desk), context_indexes(desk, tainted));
	g_autoptr(json_t) content =
	    json_pack("{ss so*}", "system", system, "tools", calls_offer(desk, settings));
	secrets_redact_json(desk->secrets, content);
	frozen = freeze(prompts, content, NULL);
	g_hash_table_insert(prompts->current, g_strdup(key->str), frozen);
	return frozen;
}

const CachedPrompt *
prompts_find(Desk *desk, const char *digest)
{
	const CachedPrompt *frozen =
	    g_hash_table_lookup(desk->prompts->by_digest, digest);
	if (frozen)
		return frozen;
	g_autofree char *path = path_of(digest);
	g_autoptr(GBytes) bytes = store_read(desk->store, path, 64 * MIB, NULL);
	g_autoptr(json_t) content = bytes
	    ? json_from_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
	    : NULL;
	return field_str(content, "system") ? freeze(desk->prompts, content, digest)
	                                    : NULL;
}

void
prompts_save(Desk *desk, const char *digest)
{
	/* Looked for now and then, since retention removes those that no transcript
	 * names. */
	CachedPrompt *frozen = g_hash_table_lookup(desk->prompts->by_digest, digest);
	if (ABS(desk_now(desk) - frozen->saved) < G_TIME_SPAN_SECOND)
		return;
	frozen->saved = desk_now(desk);
	g_autofree char *path = path_of(digest);
	if (!file_exists(desk->root, path))
		store_create(desk->store, path, frozen->file);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->prompts = g_new0(Prompts, 1);
	desk->prompts->by_digest =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, frozen_free);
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
