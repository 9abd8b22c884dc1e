#include "tools/tool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/note.h"
#include "base/schema.h"
#include "base/text.h"
#include "sys/sandbox.h"
#include "tools/hosts.h"

#define MAX_DECLARATION (256 * KIB)
#define MAX_NAME 64

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"additionalProperties": false,
	"properties": {
		"description": {"type": "string"},
		"risk": {"enum": ["L0", "L1", "L2", "L3"]},
		"idempotent": {"type": "boolean"},
		"timeout": {"type": "string", "format": "x-duration"},
		"cost": {"type": "number", "minimum": 0},
		"parameters": {"type": "object"},
		"sandbox": {"enum": ["none"]},
		"read": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1}},
		"write": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1}},
		"memory_mb": {"type": "integer", "minimum": 1, "maximum": 100000000},
		"env": {"type": "object", "additionalProperties": {"type": "string"}},
		"tainted": {"enum": ["ask", "allow"]},
		"links": {"type": "boolean"},
		"requests": {"enum": ["committed", "private"]},
		"mcp": {"type": "object"},
		"hosts": {"type": "object", "additionalProperties": {
			"type": "object",
			"additionalProperties": false,
			"properties": {
				"header": {"type": "array", "items": {"type": "string"}},
				"login": {"type": "string"},
				"ca": {"type": "string"}
			}
		}}
	}
});

/* Checks parameters:, since a schema that a model's API refuses fails every request. */
static const char parameters_schema[] = JSON_TEXT({
	"properties": {
		"type": {"const": "object"},
		"required": {"type": "array", "items": {"type": "string"}},
		"properties": {"type": "object", "additionalProperties": {
			"type": ["object", "boolean"],
			"properties": {"type": {"anyOf": [{"type": "array"}, {"enum":
				["string", "number", "integer", "boolean", "array", "object", "null"]}]}}
		}}
	}
});
/* clang-format on */

bool
tool_check_name(const char *name, GError **err)
{
	if (text_is_among(name, "l0 l1 l2 l3"))
		return fail(err, EX_CONFIG,
		    TOOLS_DIR
		    "/%s: the policy would take this name for a level; rename it",
		    name);
	size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-");
	return (length > 0 && length <= MAX_NAME && !name[length]) ||
	    fail(err, EX_CONFIG,
	        TOOLS_DIR "/%s: a tool's name is up to %d letters, digits, - and _", name,
	        MAX_NAME);
}

static void
normalise_hosts(Yaml *yaml)
{
	/* The check is only for its side effect: it puts the key hosts in lower case. */
	yaml_check(yaml, NULL, JSON_TEXT({ "properties" : { "hosts" : {} } }), NULL);
	hosts_normalise(yaml->root);
}

static bool
check_paths(const Tool *tool, bool write, GError **err)
{
	for (char **path = write ? tool->write : tool->read; *path; path++)
		if (!sandbox_check_path(tool->desk, *path, write, err)) {
			g_prefix_error(err, write ? "write: " : "read: ");
			return false;
		}
	return true;
}

static bool
read_confinement(Tool *tool, GError **err)
{
	const json_t *front = tool->front;
	gint64 megabytes = field_int(front, "memory_mb");
	tool->memory = megabytes ? megabytes * MIB : SANDBOX_MEMORY;
	tool->read = strings_to_vector(json_object_get(front, "read"));
	tool->write = strings_to_vector(json_object_get(front, "write"));
	tool->unconfined = field_is(front, "sandbox", "none");
	tool->allows_taint = field_is(front, "tainted", "allow");
	tool->private_requests = field_is(front, "requests", "private");
	tool->links = field_bool(front, "links");
	tool->hosts = hosts_parse(json_object_get(front, "hosts"), err);
	if (!tool->hosts)
		return false;
	if (tool->unconfined && tool->hosts->len)
		return fail(err, EX_CONFIG,
		    "hosts: the proxy needs the sandbox; remove this, or sandbox: none");
	tool->networked =
	    tool->unconfined || tool->hosts->len || field_str(tool->mcp, "url");
	return check_paths(tool, false, err) && check_paths(tool, true, err);
}

static bool
read_parameters(Tool *tool, GError **err)
{
	const json_t *given = json_object_get(tool->front, "parameters");
	tool->parameters = given ? json_deep_copy(given) : json_object();
	if (json_object_size(given) && !json_object_get(given, "type") &&
	    !json_object_get(given, "properties"))
		return fail(err, EX_CONFIG,
		    "parameters: write a JSON Schema, as {type: object, properties: {to: {type: string}}}");
	json_object_update_missing_new(
	    tool->parameters, json_pack("{ss s{}}", "type", "object", "properties"));
	g_autoptr(json_t) expected = json_loads(parameters_schema, 0, NULL);
	return schema_check(expected, tool->parameters, "parameters", err);
}

static bool
read_front(Tool *tool, GError **err)
{
	const json_t *front = tool->front;
	tool->mcp = json_object_get(front, "mcp");
	tool->idempotent = field_bool(front, "idempotent");
	tool->cost = field_num(front, "cost");
	tool->timeout = duration_or(field_str(front, "timeout"), G_TIME_SPAN_MINUTE);
	if (tool->timeout < G_TIME_SPAN_MILLISECOND || tool->timeout > G_TIME_SPAN_DAY)
		return fail(
		    err, EX_CONFIG, "timeout: must be more than 0s, and at most 24h");
	if (!read_confinement(tool, err) || !read_parameters(tool, err))
		return false;

	const char *risk = field_str(front, "risk");
	tool->risk = risk ? (Risk)g_ascii_digit_value(risk[1]) : RISK_OUTWARD;
	if (tool->unconfined)
		tool->risk = MAX(tool->risk, RISK_OUTWARD);
	return true;
}

Tool *
tool_parse(const char *desk, const char *name, const char *text, GError **err)
{
	g_autofree char *path = g_build_filename(TOOLS_DIR, name, "tool.md", NULL);
	g_autoptr(Note) note =
	    tool_check_name(name, err) ? note_parse(text, path, err) : NULL;
	if (!note)
		return NULL;
	/* Refuse malformed front matter: as a description, its risk would be ignored. */
	if (!json_object_size(note->front->root) &&
	    g_str_has_prefix(text + strspn(text, " \n"), "---") &&
	    strstr(note->body, "---")) {
		fail(err, EX_CONFIG,
		    "%s:1: the line after --- must be like 'risk: L2', and --- stand alone",
		    path);
		return NULL;
	}
	normalise_hosts(note->front);
	if (!yaml_check(note->front, NULL, schema, err))
		return NULL;

	g_autoptr(Tool) tool = g_rc_box_new0(Tool);
	g_autofree char *real = realpath(desk, NULL);
	tool->name = g_strdup(name);
	tool->desk = g_strdup(real ? real : desk);
	tool->dir = g_build_filename(tool->desk, TOOLS_DIR, name, NULL);
	tool->text = g_strdup(text);
	tool->front = json_incref(note->front->root);
	const char *description = text_is_blank(note->body)
	    ? field_str(tool->front, "description")
	    : note->body;
	tool->description = g_strstrip(g_strdup(description ? description : name));
	if (!read_front(tool, err)) {
		yaml_blame(note->front, err);
		return NULL;
	}
	return g_steal_pointer(&tool);
}

bool
tool_needs_sandbox(const Tool *tool)
{
	return !tool->unconfined && !field_str(tool->mcp, "url");
}

bool
tool_has(const Tool *tool, const char *program)
{
	g_autofree char *path = g_build_filename(tool->dir, program, NULL);
	return file_exists(AT_FDCWD, path);
}

static bool
check_program(const Tool *tool, const char *program, bool needed, GError **err)
{
	if (!tool_has(tool, program))
		return !needed ||
		    fail(err, EX_CONFIG, TOOLS_DIR "/%s/%s is missing", tool->name,
		        program);

	g_autofree char *path = g_build_filename(tool->dir, program, NULL);
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || access(path, X_OK) < 0)
		return fail(err, EX_CONFIG,
		    TOOLS_DIR "/%s/%s is not executable; make it so with chmod +x",
		    tool->name, program);

	/* Name a BOM or CRLF in the #! line, which the kernel reports as ENOENT. */
	char head[256] = "";
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, head, sizeof head - 1) > 0 &&
	    g_regex_match_simple("^(\xef\xbb\xbf#!|#![^\n]*\r\n)", head, G_REGEX_RAW, 0))
		return fail(err, EX_CONFIG,
		    TOOLS_DIR
		    "/%s/%s:1: a script cannot run with a BOM or CRLF line ends; save it without",
		    tool->name, program);
	return true;
}

Tool *
tool_load(const char *desk, const char *name, GError **err)
{
	autoclose int root = open(desk, O_PATH | O_CLOEXEC);
	g_autofree char *path = g_build_filename(TOOLS_DIR, name, "tool.md", NULL);
	if (!file_exists(root, path)) {
		fail(err, EX_NOINPUT, "%s is missing; see nightdesk-tools(5)", path);
		return NULL;
	}
	g_autofree char *text = file_read_text(root, path, MAX_DECLARATION, err);
	g_autoptr(Tool) tool = text ? tool_parse(desk, name, text, err) : NULL;
	if (!tool || !check_program(tool, "run", !tool->mcp, err) ||
	    !check_program(tool, "preview", false, err) ||
	    !check_program(tool, "check", false, err))
		return NULL;
	return g_steal_pointer(&tool);
}

GPtrArray *
tool_names(int root)
{
	GPtrArray *names = file_list(root, TOOLS_DIR);
	for (guint i = names->len; i-- > 0;) {
		g_autofree char *path =
		    g_build_filename(TOOLS_DIR, names->pdata[i], NULL);
		g_autoptr(GPtrArray) inside = file_list(root, path);
		if (!inside->len || file_is_temporary(names->pdata[i]))
			g_ptr_array_remove_index(names, i);
	}
	return names;
}

Tool *
tool_ref(Tool *tool)
{
	return g_rc_box_acquire(tool);
}

static void
tool_clear(void *data)
{
	Tool *tool = data;
	g_free(tool->name);
	g_free(tool->desk);
	g_free(tool->dir);
	g_free(tool->text);
	g_free(tool->description);
	json_decref(tool->front);
	json_decref(tool->parameters);
	g_clear_pointer(&tool->hosts, g_ptr_array_unref);
	g_strfreev(tool->read);
	g_strfreev(tool->write);
}

void
tool_unref(Tool *tool)
{
	g_rc_box_release_full(tool, tool_clear);
}
