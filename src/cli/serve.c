/*
 * serve.c - `nightdesk serve`.
 */
#include <fcntl.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/layout.h"
#include "cli/commands.h"
#include "fleet/port.h"
#include "fleet/roster.h"
#include "sys/service.h"
#include "web/payload.h"

#define DEFAULT_WORKERS 32
#define MOST_WORKERS 900 /* each takes one of our descriptors */

/* Longer than a worker waits for its tools. */
#define GRACE_SECONDS 15

static void
print_desks(const json_t *desks)
{
	g_autoptr(json_t) rows = json_array();
	for (size_t i = 0; i < json_array_size(desks); i++) {
		const json_t *desk = json_array_get(desks, i);
		json_array_append_new(rows,
		    json_pack("[s s s? o o o s?]", field_str(desk, "name"),
		        field_str(desk, "state"), field_str(desk, "due"),
		        json_sprintf("%.0f", field_num(desk, "backlog")),
		        json_sprintf("%.0f", field_num(desk, "requests")),
		        json_sprintf("$%.2f", field_num(desk, "usd")),
		        json_string_value(payload_follow(desk, "problems.0"))));
	}
	cli_print_columns((const char *[]){ "DESK", "STATE", "DUE", "BACKLOG", "REQUESTS",
	                      "SPENT", "PROBLEM", NULL },
	    rows);
}

static bool
show_status(const Cli *cli, const char *path, bool json, GError **err)
{
	g_autoptr(json_t) desks = roster_read(path, cli->now, err);
	if (!desks)
		return false;
	if (json)
		cli_print_json(desks);
	else
		print_desks(desks);
	return true;
}

static gboolean
on_signal(void *fleet)
{
	fleet_stop(fleet);
	g_timeout_add_seconds(GRACE_SECONDS, on_signal, fleet);
	return G_SOURCE_CONTINUE;
}

static bool
serve(const FleetOptions *options, const char *address, GError **err)
{
	signal(SIGPIPE, SIG_IGN);
	g_autoptr(Fleet) fleet = fleet_new(options, err);
	g_autoptr(Port) port = fleet && address ? port_new(fleet, address, err) : NULL;
	if (!fleet || (address && !port))
		return false;
	g_unix_signal_add(SIGTERM, on_signal, fleet);
	g_unix_signal_add(SIGINT, on_signal, fleet);
	service_ready();
	while (!fleet_has_stopped(fleet))
		g_main_context_iteration(NULL, TRUE);
	return true;
}

bool
cmd_serve(Cli *cli, GError **err)
{
	g_autofree char *address = NULL, *idle = NULL;
	g_auto(GStrv) passed = NULL;
	int workers = DEFAULT_WORKERS;
	gboolean status = FALSE, json = FALSE;
	const GOptionEntry options[] = {
		{ "workers", 0, 0, G_OPTION_ARG_INT, &workers,
		    "How many desks may be awake here at once; 32", "N" },
		{ "idle", 0, 0, G_OPTION_ARG_STRING, &idle,
		    "How long an idle worker stays; 5s", "DURATION" },
		{ "listen", 0, 0, G_OPTION_ARG_STRING, &address,
		    "Take webhooks, and serve /metrics", "ADDRESS:PORT" },
		{ "env", 0, 0, G_OPTION_ARG_STRING_ARRAY, &passed,
		    "Let every desk have this variable", "NAME" },
		{ "status", 0, 0, G_OPTION_ARG_NONE, &status, "Only list the desks",
		    NULL },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_parse(cli, options, 1, 1, err))
		return false;
	g_autofree char *dir = g_canonicalize_filename(cli->argv[0], NULL);
	g_autofree char *format = g_build_filename(dir, FORMAT_FILE, NULL);
	if (file_exists(AT_FDCWD, format))
		return fail(err, EX_USAGE,
		    "%s is a desk; serve the folder that holds it, or use 'nightdesk run'",
		    dir);
	if (status || json)
		return show_status(cli, dir, json, err);

	if (workers < 0 || workers > MOST_WORKERS)
		return fail(
		    err, EX_USAGE, "--workers: %d is not in 0-%d", workers, MOST_WORKERS);
	for (char **name = passed; name && *name; name++)
		if (!g_getenv(*name))
			return fail(err, EX_USAGE,
			    "--env takes the name of a variable that is set");
	if (idle && !duration_parse(idle, &(GTimeSpan){ 0 }, err)) {
		g_prefix_error(err, "--idle: ");
		return false;
	}
	return serve(&(FleetOptions){ dir, workers, idle ?: "5s", passed }, address, err);
}
