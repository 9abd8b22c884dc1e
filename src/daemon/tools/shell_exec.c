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

Tool *
shell_tool(const Desk *desk)
{
	Tool *tool = tool_parse(desk->path, SHELL_TOOL, "", NULL);
	const char *timeout = field_str(config_get(desk->config, "sandbox"), "timeout");
	tool->timeout =
	    MAX(duration_or(timeout, 2 * G_TIME_SPAN_MINUTE), G_TIME_SPAN_MILLISECOND);
	return tool;
}

bool
shell_is(const Tool *tool)
{
	return g_str_equal(tool->name, SHELL_TOOL);
}
