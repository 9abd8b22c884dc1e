#include "mcp/content.h"

#include <string.h>

#include "base/text.h"

static char *
spill_item(const json_t *item, const char *base64, McpSpill *spill, void *data)
{
	gsize size = 0;
	void *decoded = g_base64_decode(base64, &size);
	g_autoptr(GBytes) bytes = g_bytes_new_take(decoded, size);
	const char *uri = field_str(item, "uri");
	g_autofree char *name = uri
	    ? g_path_get_basename(uri)
	    : g_strdelimit(g_strdup(field_str(item, "mimeType") ?: "data"), "/", '.');
	return spill(name, bytes, data);
}

static char *
item_text(const json_t *item, McpSpill *spill, void *data)
{
	if (field_is(item, "type", "resource"))
		item = json_object_get(item, "resource");
	const char *uri = field_str(item, "uri");
	const char *base64 = field_str(item, "data") ?: field_str(item, "blob");
	if (base64)
		return spill_item(item, base64, spill, data);
	if (field_is(item, "type", "resource_link") && uri)
		return g_strdup_printf("%s <%s> %s", field_str(item, "name") ?: "", uri,
		    field_str(item, "description") ?: "");
	const char *given = field_str(item, "text");
	if (!given)
		return json_to_text(item);
	g_autofree char *text = text_decode(given, strlen(given), NULL);
	return uri ? g_strdup_printf("<%s>\n%s", uri, text) : g_steal_pointer(&text);
}

/* Whether an item is this value as text: a string as it is, anything else as JSON. */
static bool
spells(const json_t *item, const json_t *value)
{
	const char *text = field_str(item, "text");
	if (!text || json_is_string(value))
		return text && g_str_equal(text, json_string_value(value));
	g_autofree char *list = g_strconcat("[", text, "]", NULL);
	g_autoptr(json_t) parsed = json_from_outside(list, strlen(list), NULL);
	return json_array_size(parsed) == 1 &&
	    json_equal(json_array_get(parsed, 0), value);
}

/* The official SDKs wrap a value that is no object in "result", and a list's items apart.
 */
static bool
is_repeated(const json_t *structured, const json_t *content)
{
	const json_t *inner = json_object_size(structured) == 1
	    ? json_object_get(structured, "result")
	    : NULL;
	size_t count = json_array_size(content), same = 0;
	for (size_t i = 0; i < count; i++) {
		const json_t *item = json_array_get(content, i);
		if (spells(item, structured) || (inner && spells(item, inner)))
			return true;
		same +=
		    i < json_array_size(inner) && spells(item, json_array_get(inner, i));
	}
	return same && same == json_array_size(inner);
}

char *
mcp_content_text(const json_t *result, McpSpill *spill, void *data)
{
	GString *out = g_string_new(NULL);
	const json_t *content = json_object_get(result, "content");
	for (size_t i = 0; i < json_array_size(content); i++) {
		const json_t *item = json_array_get(content, i);
		g_autofree char *text = item_text(item, spill, data);
		g_string_append_printf(out, "%s\n", g_strchomp(text));
	}

	const json_t *structured = json_object_get(result, "structuredContent");
	if (structured && !json_is_null(structured) && !is_repeated(structured, content))
		json_append_text(out, structured);
	return g_strchomp(g_string_free(out, FALSE));
}
