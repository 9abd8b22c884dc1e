#include "daemon/timers/when_tool.h"

#include <string.h>

#include "base/error.h"
#include "daemon/tools/access.h"
#include "tools/launch.h"

#define FORM "^" TOOLS_DIR "/([\\w-]+)/(\\w[\\w.-]*)(?:\\s+|$)"

bool
when_names_tool(const char *command)
{
	return g_regex_match_simple(FORM, command, 0, 0);
}

bool
when_reads_private_notes(const Desk *desk, const char *command)
{
	g_auto(GStrv) parts = g_regex_split_simple(FORM, command, 0, 0);
	g_autoptr(Tool) tool = when_names_tool(command)
	    ? tool_load(desk->path, parts[1], NULL)
	    : shell_tool(desk);
	return tool && access_reads_private_notes(tool);
}

Child *
when_tool_start(Desk *desk, const char *command, const char *key, SpawnDone *done,
    void *data, GError **err)
{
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
	return tool_launch(tool, desk->secrets, desk->http,
	    &(Launch){ program, args, key, done, data, .config = desk->config }, err);
}
