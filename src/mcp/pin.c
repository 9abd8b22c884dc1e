#include "mcp/pin.h"

#include <string.h>

#include "base/error.h"
#include "base/note.h"
#include "base/text.h"
#include "mcp/wire.h"

#define MAX_NAME 64
#define MARK_LENGTH 6

/* clang-format off */
const char pin_schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"required": ["server", "tool"],
	"properties": {
		"server": {"type": "string"},
		"tool": {"type": "string"},
		"command": {"type": "array", "items": {"type": "string"}, "minItems": 1},
		"url": {"type": "string", "pattern": "^https?://"},
		"header": {"type": "array", "items": {"type": "string", "pattern": "^[!-9;-~]+:[^\r\n]*$"}}
	}
});
/* clang-format on */

char *
pin_name(const char *server, const char *tool, bool distinct)
{
	g_autofree char *prefix = g_strconcat(server, "_", NULL);
	GString *name = g_string_new(g_str_has_prefix(tool, prefix) ? "" : prefix);
	g_string_append(name, tool);
	g_strcanon(name->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-", '_');
	if (distinct || name->len > MAX_NAME) {
		g_autofree char *digest = text_digest(tool, strlen(tool));
		g_string_truncate(name, MAX_NAME - MARK_LENGTH - 1);
		g_string_append_printf(name, "_%.*s", MARK_LENGTH, digest);
	}
	return g_string_free(name, FALSE);
}

json_t *
pin_server(const json_t *front)
{
	static const char *const keys[] = { "sandbox", "read", "write", "hosts", "env",
		"memory_mb", "mcp" };
	json_t *server = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		json_object_set_new(
		    server, keys[i], json_deep_copy(json_object_get(front, keys[i])));
	json_object_del(json_object_get(server, "mcp"), "tool");
	return server;
}

json_t *
pin_front(json_t *base, const json_t *listed, GError **err)
{
	json_t *schema = json_object_get(listed, "inputSchema");
	if (!field_is(schema, "type", "object")) {
		fail(err, EX_DATAERR, "its inputSchema is not that of an object");
		return NULL;
	}
	if (field_str(json_object_get(base, "mcp"), "url") &&
	    !wire_check_schema(schema, err))
		return NULL;

	json_t *front = json_pack("{ss}", "risk", "L2");
	json_object_update_new(front, json_deep_copy(base));
	field_set_str(json_object_get(front, "mcp"), "tool", field_str(listed, "name"));
	json_object_set(front, "parameters", schema);
	return front;
}

char *
pin_description(const json_t *listed)
{
	const char *given = field_str(listed, "description");
	if (text_is_blank(given))
		given = field_str(listed, "title") ?: field_str(listed, "name");
	g_autofree char *text = text_decode(given, strlen(given), NULL);
	/* Drop invisible characters, so that the owner sees all that the model does. */
	return g_strstrip(text_plain(text));
}

static void
append_mapping(GString *out, json_t *mapping, int indent)
{
	const char *key;
	json_t *value;
	json_object_foreach(mapping, key, value) {
		g_string_append_printf(out, "%*s", indent, "");
		if (json_object_size(value) == 0) {
			note_append_field(out, key, value);
			continue;
		}
		note_append_key(out, key);
		append_mapping(g_string_append_c(out, '\n'), value, indent + 2);
	}
}

char *
pin_render(json_t *front, const char *description)
{
	GString *out = g_string_new("---\n");
	append_mapping(out, front, 0);
	g_string_append_printf(out, "---\n%s\n", description);
	return g_string_free(out, FALSE);
}
