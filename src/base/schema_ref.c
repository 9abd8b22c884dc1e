/*
 * schema_ref.c - find what a reference stands for, within the one document.
 *
 * Each schema has a base URI, which its own or the nearest outer "$id" sets. A
 * reference is resolved against that, and looked up among the ids and anchors.
 */
#include <string.h>

#include "base/schema_internal.h"

#define ROOT_URI "schema://root/"

typedef struct {
	Validation *validation;
	const char *base;
} BaseScope;

json_t *
schema_follow(const json_t *root, const char *ref)
{
	g_autofree char *pointer = g_uri_unescape_string(ref, NULL);
	g_auto(GStrv) steps = g_strsplit(pointer ?: ref, "/", -1);
	json_t *target = g_strcmp0(steps[0], "#") == 0 ? (json_t *)root : NULL;
	for (size_t i = 1; target && steps[i]; i++) {
		g_autoptr(GString) step = g_string_new(steps[i]);
		g_string_replace(step, "~1", "/", 0);
		g_string_replace(step, "~0", "~", 0);
		guint64 index = 0;
		bool listed = json_is_array(target) &&
		    g_ascii_string_to_unsigned(
		        step->str, 10, 0, G_MAXINT32, &index, NULL);
		target = listed ? json_array_get(target, index)
		                : json_object_get(target, step->str);
	}
	return target;
}

/* The absolute URI of a reference, without its fragment. */
static char *
document_of(const char *base, const char *reference)
{
	g_autofree char *relative = g_strndup(reference, strcspn(reference, "#"));
	if (!*relative)
		return g_strdup(base);
	return g_uri_resolve_relative(base, relative, G_URI_FLAGS_ENCODED, NULL)
	    ?: g_steal_pointer(&relative);
}

static void
add_target(
    Validation *validation, const char *base, const char *anchor, const json_t *schema)
{
	if (anchor)
		g_hash_table_insert(validation->targets,
		    g_strconcat(base, "#", anchor, NULL), (void *)schema);
}

static void
index_schema(const json_t *schema, G_GNUC_UNUSED const char *path, void *data)
{
	const BaseScope *outer = data;
	Validation *validation = outer->validation;
	const char *id = field_str(schema, "$id");
	g_autofree char *base = document_of(outer->base, id ?: "");
	g_hash_table_insert(validation->bases, (void *)schema, g_strdup(base));
	/* Before 2019, an anchor was an id that began with #. */
	if (id && *id == '#')
		add_target(validation, base, id + 1, schema);
	if (schema == validation->root || (id && *id != '#'))
		add_target(validation, base, "", schema);
	add_target(validation, base, field_str(schema, "$anchor"), schema);
	add_target(validation, base, field_str(schema, "$dynamicAnchor"), schema);
	schema_foreach_child(schema, "", index_schema, &(BaseScope){ validation, base });
}

static const char *
base_of(Validation *validation, const json_t *schema)
{
	if (!validation->bases) {
		validation->bases = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		validation->targets =
		    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		index_schema(validation->root, "", &(BaseScope){ validation, ROOT_URI });
	}
	/* A pointer may lead to a schema under a keyword that we do not know. */
	return g_hash_table_lookup(validation->bases, schema)
	    ?: g_hash_table_lookup(validation->bases, validation->root);
}

static const json_t *
find_target(const Validation *validation, const char *document, const char *anchor)
{
	g_autofree char *uri = g_strconcat(document, "#", anchor, NULL);
	return g_hash_table_lookup(validation->targets, uri);
}

const json_t *
schema_resolve(Validation *validation, const json_t *schema, const char *keyword)
{
	const char *reference = field_str(schema, keyword);
	if (!reference)
		return NULL;
	g_autofree char *document = document_of(base_of(validation, schema), reference);
	const char *fragment = strchr(reference, '#') ?: "#", *anchor = fragment + 1;
	if (*anchor == '/')
		return schema_follow(find_target(validation, document, ""), fragment);

	const json_t *target = find_target(validation, document, anchor);
	if (!g_str_equal(keyword, "$dynamicRef") ||
	    !field_is(target, "$dynamicAnchor", anchor))
		return target;
	/* The outermost document in scope that has this dynamic anchor wins. */
	for (int i = 0; i < validation->depth; i++) {
		const json_t *outer = find_target(
		    validation, base_of(validation, validation->scope[i]), anchor);
		if (field_is(outer, "$dynamicAnchor", anchor))
			return outer;
	}
	return target;
}
