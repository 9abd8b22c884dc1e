/*
 * mcp.c - nightdesk mcp: list, add, refresh and remove the pins of MCP servers.
 *
 * The pins are the only record of a server, and are written as a person would
 * write them: the daemon commits them as the owner's edit.
 */
#include "cli/mcp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/note.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/mcp_options.h"
#include "cli/mcp_risks.h"
#include "gate/policy.h"
#include "mcp/pin.h"
#include "tools/hosts.h"

typedef struct {
	char *name;
	Note *note;
	const json_t *mcp;
} Pin;

/* One `mcp add`. */
typedef struct {
	Cli *cli;
	const char *server;
	json_t *given; /* on the command line */
	json_t *base;  /* for the tools that are new */
	GPtrArray *pins;
	json_t *report; /* [{change, name, risk, claims}] */
	GStrv risks;
} PinUpdate;

static void
pin_free(void *data)
{
	Pin *pin = data;
	note_free(pin->note);
	g_free(pin->name);
	g_free(pin);
}

static char *
pin_path(const char *name)
{
	return g_strconcat(TOOLS_DIR "/", name, "/tool.md", NULL);
}

/* The pins of one server or, if it is NULL, of all. */
static GPtrArray *
read_pins(const Cli *cli, const char *server)
{
	GPtrArray *pins = g_ptr_array_new_with_free_func(pin_free);
	g_autoptr(GPtrArray) names = file_list(cli->root, TOOLS_DIR);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = pin_path(names->pdata[i]);
		g_autoptr(GError) err = NULL;
		g_autofree char *text = file_read_text(cli->root, path, MIB, NULL);
		g_autoptr(Note) note = text ? note_parse(text, path, &err) : NULL;
		const json_t *mcp =
		    note ? json_object_get(note->front->root, "mcp") : NULL;
		if (err)
			report("%s", err->message);
		if (!field_str(mcp, "server") ||
		    (server && !field_is(mcp, "server", server)))
			continue;
		Pin pin = { g_strdup(names->pdata[i]), g_steal_pointer(&note), mcp };
		g_ptr_array_add(pins, g_memdup2(&pin, sizeof pin));
	}
	return pins;
}

static bool
remove_pin(const Cli *cli, const Pin *pin, GError **err)
{
	g_autofree char *path = pin_path(pin->name);
	g_autofree char *dir = g_path_get_dirname(path);
	if (unlinkat(cli->root, path, 0) < 0)
		return fail_errno(err, "remove %s", path);
	/* A preview or check that the owner wrote is not ours to delete. */
	return unlinkat(cli->root, dir, AT_REMOVEDIR) == 0 || errno == ENOTEMPTY ||
	    fail_errno(err, "remove %s", dir);
}

static void
print_objects(json_t *objects, bool json, const char *const *heading)
{
	if (json) {
		cli_print_json(objects);
		return;
	}
	g_autoptr(json_t) rows = json_array();
	for (size_t i = 0; i < json_array_size(objects); i++) {
		json_t *row = json_array();
		const char *key;
		json_t *value;
		json_object_foreach(json_array_get(objects, i), key, value)
			json_array_append(row, value);
		json_array_append_new(rows, row);
	}
	if (json_array_size(rows))
		cli_print_columns(heading, rows);
}

static bool
list(Cli *cli, const McpOptions *options)
{
	g_autoptr(GPtrArray) pins = read_pins(cli, NULL);
	g_autoptr(json_t) objects = json_array();
	for (guint i = 0; i < pins->len; i++) {
		const Pin *pin = pins->pdata[i];
		g_autofree char *command =
		    strings_join(json_object_get(pin->mcp, "command"), " ");
		json_array_append_new(objects,
		    json_pack("{ss ss ss ss}", "server", field_str(pin->mcp, "server"),
		        "name", pin->name, "risk",
		        field_str(pin->note->front->root, "risk") ?: "L2", "at",
		        field_str(pin->mcp, "url") ?: command));
	}
	if (!pins->len && !options->json)
		puts(
		    "No MCP tools. Add a server: nightdesk mcp add NAME -- COMMAND, or NAME URL");
	print_objects(objects, options->json,
	    (const char *[]){ "SERVER", "TOOL", "RISK", "AT", NULL });
	return true;
}

static bool
remove_server(Cli *cli, const char *server, GError **err)
{
	g_autoptr(GPtrArray) pins = read_pins(cli, server);
	if (!pins->len)
		return fail(
		    err, EX_NOINPUT, "no MCP server '%s'; see 'nightdesk mcp'", server);
	for (guint i = 0; i < pins->len; i++) {
		const Pin *pin = pins->pdata[i];
		if (!remove_pin(cli, pin, err))
			return false;
		printf("removed %s\n", pin->name);
	}
	return true;
}

/* old, with the command line on top. Paths and hosts add up; headers stay with their URL.
 */
static json_t *
overlay(const json_t *old, json_t *given)
{
	json_t *front = json_deep_copy(old);
	json_t *mcp = json_object_get(front, "mcp");
	const json_t *target = json_object_get(given, "mcp");
	if (json_object_get(target, "command") ||
	    (field_str(target, "url") &&
	        !field_is(mcp, "url", field_str(target, "url")))) {
		json_object_del(mcp, "command");
		json_object_del(mcp, "url");
		json_object_del(mcp, "header");
	}

	g_autoptr(json_t) news = json_deep_copy(given);
	for (const char *const *key = (const char *[]){ "read", "write", NULL }; *key;
	     key++) {
		json_t *had = json_object_get(front, *key);
		json_t *paths = json_object_get(news, *key);
		if (json_is_string(had) && paths)
			strings_add(paths, json_string_value(had));
		for (size_t i = 0; paths && i < json_array_size(had); i++)
			strings_add(paths, json_string_value(json_array_get(had, i)));
	}
	if (json_object_get(news, "hosts"))
		hosts_normalise(front);
	json_object_update_recursive(front, news);
	return front;
}

static Pin *
find_pin(const PinUpdate *update, const char *tool)
{
	for (guint i = 0; i < update->pins->len; i++)
		if (field_is(((Pin *)update->pins->pdata[i])->mcp, "tool", tool))
			return update->pins->pdata[i];
	return NULL;
}

static char *
free_name(const PinUpdate *update, const char *tool, GError **err)
{
	for (int distinct = 0; distinct < 2; distinct++) {
		g_autofree char *name = pin_name(update->server, tool, distinct);
		g_autofree char *path = pin_path(name);
		if (!file_exists(update->cli->root, path))
			return g_steal_pointer(&name);
	}
	fail(err, EX_CANTCREAT, "its name is taken");
	return NULL;
}

static json_t *
note_change(const PinUpdate *update, const char *name, const char *change)
{
	json_t *row = json_pack(
	    "{ss ss ss ss}", "change", change, "name", name, "risk", "", "claims", "");
	json_array_append_new(update->report, row);
	return row;
}

static bool
write_pin(const Cli *cli, const char *name, const char *text, GError **err)
{
	g_autofree char *path = pin_path(name);
	g_autofree char *dir = g_path_get_dirname(path);
	return file_make_dirs(cli->root, dir, err) &&
	    file_deliver(cli->root, dir, path, text, strlen(text), err);
}

static bool
pin_tool(const PinUpdate *update, const json_t *listed, GError **err)
{
	const Pin *old = find_pin(update, field_str(listed, "name"));
	g_autoptr(json_t) base = old ? overlay(old->note->front->root, update->given)
	                             : json_incref(update->base);
	g_autoptr(json_t) front = pin_front(base, listed, err);
	if (!front)
		return false;
	field_set_str(front, "risk", mcp_risk_of(update->risks, update->server, listed));
	g_autofree char *name =
	    old ? g_strdup(old->name) : free_name(update, field_str(listed, "name"), err);
	if (!name)
		return false;

	g_autofree char *description = pin_description(listed);
	g_autofree char *text = pin_render(front, description);
	g_autofree char *before =
	    old ? pin_render(old->note->front->root, g_strchomp(old->note->body)) : NULL;
	bool same = g_strcmp0(text, before) == 0;
	g_autoptr(Tool) tool = tool_parse(update->cli->path, name, text, err);
	if (!tool || (!same && !write_pin(update->cli, name, text, err)))
		return false;
	json_t *row = note_change(update, name,
	    same      ? "unchanged"
	        : old ? "changed"
	              : "added");
	g_autofree char *claims = mcp_claims(listed);
	field_set_str(row, "risk", risk_level(tool->risk));
	field_set_str(row, "claims", claims);
	return true;
}

static json_t *
list_tools(const PinUpdate *update, GError **err)
{
	g_autoptr(json_t) listed =
	    json_pack("{ss s{ss}}", "name", "*", "inputSchema", "type", "object");
	g_autoptr(json_t) front = pin_front(update->base, listed, NULL);
	g_autofree char *text = pin_render(front, "Any tool of the server.");
	g_autoptr(Tool) tool = tool_parse(update->cli->path, update->server, text, err);
	return tool ? cli_list_mcp(update->cli, tool, err) : NULL;
}

static bool
has_tool(const json_t *tools, const char *name)
{
	for (size_t i = 0; i < json_array_size(tools); i++)
		if (field_is(json_array_get(tools, i), "name", name))
			return true;
	return false;
}

static json_t *
choose_tools(
    const PinUpdate *update, const json_t *tools, const char *const *only, GError **err)
{
	for (const char *const *name = only; name && *name; name++)
		if (!has_tool(tools, *name)) {
			fail(err, EX_USAGE, "%s has no tool '%s'", update->server, *name);
			return NULL;
		}
	json_t *chosen = json_array();
	for (size_t i = 0; i < json_array_size(tools); i++) {
		const char *name = field_str(json_array_get(tools, i), "name");
		if (name && (!only || g_strv_contains(only, name)))
			json_array_append(chosen, json_array_get(tools, i));
	}
	return chosen;
}

/* Pins the chosen, and removes the pins that are not among tools. */
static bool
pin_all(const PinUpdate *update, const json_t *tools, const json_t *chosen, GError **err)
{
	for (size_t i = 0; i < json_array_size(chosen); i++) {
		const json_t *listed = json_array_get(chosen, i);
		const char *name = field_str(listed, "name");
		g_autoptr(GError) problem = NULL;
		if (!pin_tool(update, listed, &problem))
			report("left out %s: %s", name, problem->message);
	}
	if (!json_array_size(update->report))
		return fail(err, EX_UNAVAILABLE, "%s has no tool that can be used",
		    update->server);

	for (guint i = 0; i < update->pins->len; i++) {
		const Pin *pin = update->pins->pdata[i];
		if (has_tool(tools, field_str(pin->mcp, "tool")))
			continue;
		if (!remove_pin(update->cli, pin, err))
			return false;
		note_change(update, pin->name, "removed");
	}
	return true;
}

static bool
add(Cli *cli, const McpOptions *options, GError **err)
{
	const char *server = cli->argv[1];
	if (!tool_check_name(server, err))
		return false;
	g_autoptr(GPtrArray) pins = read_pins(cli, server);
	if (!pins->len && cli->argc == 2)
		return fail(err, EX_USAGE,
		    "'%s' is new: give its URL, or -- and its command", server);
	g_autoptr(json_t) given =
	    mcp_options_front(options, cli->argv + 2, cli->argc - 2, err);
	if (!given)
		return false;

	g_autoptr(json_t) known = pins->len
	    ? pin_server(((Pin *)pins->pdata[0])->note->front->root)
	    : json_pack("{s{ss}}", "mcp", "server", server);
	g_autoptr(json_t) base = overlay(known, given);
	g_autoptr(json_t) changes = json_array();
	PinUpdate update = { cli, server, given, base, pins, changes, options->risks };
	g_autoptr(json_t) tools = list_tools(&update, err);
	g_autoptr(json_t) chosen = tools
	    ? choose_tools(&update, tools, (const char *const *)options->only, err)
	    : NULL;
	if (!chosen || !mcp_risks_check(options->risks, server, chosen, err))
		return false;
	bool asks = !pins->len && !options->risks && !options->json &&
	    json_array_size(chosen) && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	g_auto(GStrv) typed = asks ? mcp_risks_ask(server, chosen) : NULL;
	update.risks = typed ?: update.risks;
	if (!pin_all(&update, tools, chosen, err))
		return false;

	print_objects(changes, options->json,
	    (const char *[]){ "CHANGE", "TOOL", "RISK", "THE SERVER CLAIMS", NULL });
	if (options->json)
		return true;
	if (field_is(base, "sandbox", "none"))
		puts(
		    "Without a sandbox its tools stay at L2 or above, and ask unless policy: allows them.");
	else if (!update.risks)
		printf(
		    "Tools at L2 ask before every call. To take the server's word, or to set risks yourself:\n"
		    "  nightdesk mcp add %s --risk claimed\n  nightdesk mcp add %s --risk 'PATTERN=L0'\n",
		    server, server);
	return true;
}

bool
cmd_mcp(Cli *cli, GError **err)
{
	g_auto(McpOptions) options = { 0 };
	if (!mcp_options_parse(cli, &options, err))
		return false;
	const char *verb = cli->argc ? cli->argv[0] : "list";
	if (g_str_equal(verb, "list") && cli->argc <= 1)
		return list(cli, &options);
	if (g_str_equal(verb, "add") && cli->argc >= 2)
		return add(cli, &options, err);
	if (g_str_equal(verb, "remove") && cli->argc == 2)
		return remove_server(cli, cli->argv[1], err);
	return fail(err, EX_USAGE,
	    "usage: nightdesk mcp [list | add NAME [URL | -- COMMAND...] | remove NAME]");
}
