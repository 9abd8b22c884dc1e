#include "daemon/timers/when_tool.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "daemon/tools/shell_exec.h"
#include "tools/launch.h"

#define COMMAND_TIMEOUT G_TIME_SPAN_MINUTE
#define FORM "^" TOOLS_DIR "/([\\w-]+)/(\\w[\\w.-]*)(?:\\s+|$)"

bool
when_names_tool(const char *command)
{
	return g_regex_match_simple(FORM, command, 0, 0);
}

static WorkView
begin(Desk *desk, const PrivateReader *reader, PrivateUse **files)
{
	*files = private_use_new(desk, reader);
	private_use_begin(*files, NULL);
	return (WorkView){ .access = WORK_COMMON, .hidden = private_use_hidden(*files) };
}

static Child *
start_command(
    Desk *desk, const char *command, PrivateUse **files, SpawnDone *done, void *data)
{
	g_autoptr(Tool) shell = shell_tool(desk);
	g_autofree char *keeper = text_digest(command, strlen(command));
	return shell_run(desk,
	    &(ShellCommand){ .command = command,
	        .work = begin(desk,
	            &(PrivateReader){ .tool = shell, .text = command, .keeper = keeper },
	            files),
	        .timeout = COMMAND_TIMEOUT,
	        .done = done,
	        .data = data });
}

Child *
when_start(Desk *desk, const char *command, const char *key, PrivateUse **files,
    SpawnDone *done, void *data, GError **err)
{
	if (!when_names_tool(command))
		return start_command(desk, command, files, done, data);
	g_auto(GStrv) parts = g_regex_split_simple(FORM, command, 0, 0);
	const char *name = parts[1], *program = parts[2];
	const char *text = parts[3] && *parts[3] ? parts[3] : "{}";
	g_autoptr(json_t) args = json_from_exact(text, strlen(text), err);
	g_autoptr(Tool) tool = args ? tool_load(desk->path, name, err) : NULL;
	if (!tool)
		return NULL;
	if (tool->risk != RISK_READ) {
		fail(err, EX_CONFIG, "%s is not L0", name);
		return NULL;
	}
	WorkView work = begin(desk,
	    &(PrivateReader){ .tool = tool, .program = program, .text = text }, files);
	return tool_launch(tool, desk->secrets, desk->http,
	    &(Launch){
	        program, args, key, done, data, .work = work, .config = desk->config },
	    err);
}
