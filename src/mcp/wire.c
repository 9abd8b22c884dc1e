#include "mcp/wire.h"

#include <string.h>

#include "base/error.h"
#include "base/version.h"

#define META "io.modelcontextprotocol/"
#define ANNOTATION "x-mcp-header"

const char *
wire_known_version(const char *version)
{
	static const char *const known[] = { MCP_WITH_SESSIONS, "2025-06-18",
		"2025-03-26", "2024-11-05" };
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (g_strcmp0(known[i], version) == 0)
			return known[i];
	return NULL;
}

static json_t *
client_info(void)
{
	return json_pack("{ss ss}", "name", "nightdesk", "version", VERSION);
}

json_t *
wire_message(const char *version, gint64 id, const char *method, const json_t *params)
{
	json_t *all = params ? json_deep_copy(params) : json_object();
	g_autoptr(json_t) meta =
	    json_pack("{s{ss s{} so}}", "_meta", META "protocolVersion", MCP_STATELESS,
	        META "clientCapabilities", META "clientInfo", client_info());
	if (id && g_strcmp0(version, MCP_STATELESS) == 0)
		json_object_update_recursive(all, meta);
	return json_pack("{ss so* ss so}", "jsonrpc", "2.0", "id",
	    id ? json_integer(id) : NULL, "method", method, "params", all);
}

json_t *
wire_initialize(gint64 id)
{
	g_autoptr(json_t) params = json_pack("{ss s{} so}", "protocolVersion",
	    MCP_WITH_SESSIONS, "capabilities", "clientInfo", client_info());
	return wire_message(NULL, id, "initialize", params);
}

json_t *
wire_answer(const json_t *request)
{
	json_t *id = json_object_get(request, "id");
	if (field_is(request, "method", "ping"))
		return json_pack("{ss sO s{}}", "jsonrpc", "2.0", "id", id, "result");
	return json_pack("{ss sO s{si ss}}", "jsonrpc", "2.0", "id", id, "error", "code",
	    MCP_METHOD_NOT_FOUND, "message", "Method not found");
}

static bool
is_header_safe(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!g_ascii_isprint(text[i]))
			return false;
	return size == 0 ||
	    (*text != ' ' && text[size - 1] != ' ' &&
	        !g_str_has_prefix(text, "=?base64?"));
}

static void
add_header(
    GStrvBuilder *headers, const char *prefix, const char *name, const json_t *value)
{
	if (!value || json_is_null(value))
		return;
	g_autofree char *spelled = json_to_text(value);
	const char *text = json_is_string(value) ? json_string_value(value) : spelled;
	size_t size = json_is_string(value) ? json_string_length(value) : strlen(text);
	g_autofree char *encoded = g_base64_encode((const guchar *)text, size);

	/* libcurl sends an empty header for "Name;". */
	g_autofree char *line = !size ? g_strconcat(prefix, name, ";", NULL)
	    : is_header_safe(text, size)
	    ? g_strconcat(prefix, name, ": ", text, NULL)
	    : g_strconcat(prefix, name, ": =?base64?", encoded, "?=", NULL);
	g_strv_builder_add(headers, line);
}

static bool
is_token(const char *name)
{
	for (const char *p = name; *p; p++)
		if (!g_ascii_isalnum(*p) && !strchr("!#$%&'*+-.^_`|~", *p))
			return false;
	return *name != '\0';
}

static void
add_parameters(GStrvBuilder *headers, json_t *schema, const json_t *value)
{
	const char *name = field_str(schema, ANNOTATION);
	if (name && is_token(name))
		add_header(headers, "Mcp-Param-", name, value);
	const char *key;
	json_t *property;
	json_object_foreach(json_object_get(schema, "properties"), key, property)
		add_parameters(headers, property, json_object_get(value, key));
}

GStrv
wire_headers(const char *version, const json_t *message, json_t *schema)
{
	g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
	g_autoptr(json_t) spoken = json_string(version);
	add_header(headers, "MCP-", "Protocol-Version", spoken);
	if (g_strcmp0(version, MCP_STATELESS) == 0) {
		const json_t *params = json_object_get(message, "params");
		add_header(headers, "Mcp-", "Method", json_object_get(message, "method"));
		add_header(headers, "Mcp-", "Name", json_object_get(params, "name"));
		add_parameters(headers, schema, json_object_get(params, "arguments"));
	}
	return g_strv_builder_end(headers);
}

static size_t
count_annotations(json_t *value)
{
	size_t count = 0;
	for (size_t i = 0; i < json_array_size(value); i++)
		count += count_annotations(json_array_get(value, i));
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		count += g_str_equal(key, ANNOTATION) ? 1 : count_annotations(member);
	return count;
}

/* Collects the annotations that are tokens, on properties of an allowed type. */
static void
collect_headers(json_t *schema, json_t *names)
{
	const char *key;
	json_t *property;
	json_object_foreach(json_object_get(schema, "properties"), key, property) {
		g_autofree char *name =
		    g_ascii_strdown(field_str(property, ANNOTATION) ?: "", -1);
		if (is_token(name) &&
		    (field_is(property, "type", "string") ||
		        field_is(property, "type", "integer") ||
		        field_is(property, "type", "boolean")))
			strings_add(names, name);
		collect_headers(property, names);
	}
}

bool
wire_check_schema(json_t *schema, GError **err)
{
	g_autoptr(json_t) names = json_array();
	collect_headers(schema, names);
	return json_array_size(names) == count_annotations(schema) ||
	    fail(err, EX_DATAERR,
	        "an " ANNOTATION
	        " must be a unique token, on a string, integer or boolean "
	        "property");
}

bool
wire_supply_input(json_t *params, const json_t *result, GError **err)
{
	g_autoptr(json_t) responses = json_object();
	const char *key;
	json_t *request;
	json_object_foreach(json_object_get(result, "inputRequests"), key, request) {
		if (!field_is(request, "method", "elicitation/create"))
			return fail(err, EX_PROTOCOL,
			    "the server needs %s, which we do not offer",
			    field_str(request, "method") ?: "input");
		/* A server's question is for a person, never for the model. */
		json_object_set_new(
		    responses, key, json_pack("{ss}", "action", "decline"));
	}

	json_object_del(params, "inputResponses");
	json_object_del(params, "requestState");
	if (json_object_size(responses))
		json_object_set(params, "inputResponses", responses);
	if (field_str(result, "requestState"))
		json_object_set(
		    params, "requestState", json_object_get(result, "requestState"));
	return true;
}
