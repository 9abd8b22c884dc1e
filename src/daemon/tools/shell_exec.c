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

static GStrv
listed(const Desk *desk, const char *key)
{
	return strings_to_vector(
	    json_object_get(config_get(desk->config, "sandbox"), key));
}

Child *
shell_run(Desk *desk, const ShellCommand *command)
{
	g_auto(GStrv) read =
	    command->work.access != WORK_FOLDER ? listed(desk, "read") : NULL;
	gint64 megabytes = field_int(config_get(desk->config, "sandbox"), "memory_mb");
	g_autoptr(GBytes) input =
	    command->input ? bytes_take_text(g_strdup(command->input)) : NULL;
	return spawn_start(&(SpawnRequest){
	    .argv = (const char *[]){ "/bin/sh", "-c", "--", command->command, NULL },
	    .sandbox = { .desk = desk->path,
	        .work = command->work,
	        .read = (const char *const *)read,
	        .memory = megabytes ? megabytes * MIB : SANDBOX_MEMORY },
	    .input = input,
	    .timeout = command->timeout,
	    .done = command->done,
	    .data = command->data,
	});
}

Child *
shell_start(
    Desk *desk, const char *command, GTimeSpan timeout, SpawnDone *done, void *data)
{
	return shell_run(desk,
	    &(ShellCommand){ .command = command,
	        .work.access = WORK_COMMON,
	        .timeout = timeout,
	        .done = done,
	        .data = data });
}

WorkAccess
shell_access(const json_t *args)
{
	return field_bool(args, "shared") ? WORK_SHARED : WORK_FOLDER;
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
	g_strfreev(tool->read);
	tool->read = listed(desk, "read");
	return tool;
}

char *
shell_describe(const Desk *desk, const char *work)
{
	g_autofree char *limit = duration_format(time_limit(desk));
	GString *text = g_string_new(NULL);
	g_string_printf(text, "shell stops after %s; shared reads %s", limit, work);
	g_auto(GStrv) read = listed(desk, "read");
	for (char **each = read; *each; each++) {
		g_autofree char *path = sandbox_expand(desk->path, *each);
		g_string_append_printf(text, ", %s", path);
	}
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

bool
shell_is(const Tool *tool)
{
	return g_str_equal(tool->name, SHELL_TOOL);
}
