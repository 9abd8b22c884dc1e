#include "daemon/tools/shell_exec.h"

#include "base/file.h"
#include "daemon/tools/call.h"

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"read": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1}},
		"memory_mb": {"type": "integer", "minimum": 1, "maximum": 100000000},
		"timeout": {"type": "string", "format": "x-duration"}
	}
});
/* clang-format on */

bool
shell_check(Config *config, GError **err)
{
	return yaml_check(config->yaml, "sandbox", schema, err);
}

Child *
shell_start(
    Desk *desk, const char *command, GTimeSpan timeout, SpawnDone *done, void *data)
{
	const json_t *section = config_get(desk->config, "sandbox");
	g_auto(GStrv) read = strings_to_vector(json_object_get(section, "read"));
	gint64 megabytes = field_int(section, "memory_mb");
	return spawn_start(&(SpawnRequest){
	    .argv = (const char *[]){ "/bin/sh", "-c", "--", command, NULL },
	    .sandbox = { .desk = desk->path,
	        .work = true,
	        .read = (const char *const *)read,
	        .memory = megabytes ? megabytes * MIB : SANDBOX_MEMORY },
	    .timeout = timeout,
	    .done = done,
	    .data = data,
	});
}

static GTimeSpan
time_limit(const Desk *desk)
{
	const char *timeout = field_str(config_get(desk->config, "sandbox"), "timeout");
	return MAX(duration_or(timeout, 2 * G_TIME_SPAN_MINUTE), G_TIME_SPAN_MILLISECOND);
}

Tool *
shell_tool(const Desk *desk)
{
	Tool *tool = tool_parse(desk->path, SHELL_TOOL, "", NULL);
	tool->timeout = time_limit(desk);
	return tool;
}

char *
shell_describe(const Desk *desk, const char *work)
{
	g_autofree char *limit = duration_format(time_limit(desk));
	GString *text = g_string_new(NULL);
	g_string_printf(text, "shell stops after %s; shared reads %s", limit, work);
	const json_t *read = json_object_get(config_get(desk->config, "sandbox"), "read");
	for (size_t i = 0; i < json_array_size(read); i++) {
		g_autofree char *path = sandbox_expand(
		    desk->path, json_string_value(json_array_get(read, i)));
		g_string_append_printf(text, ", %s", path);
	}
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

bool
shell_is(const Tool *tool)
{
	return g_str_equal(tool->name, SHELL_TOOL);
}
