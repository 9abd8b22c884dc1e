/*
 * hook.c - `nightdesk hook`: one webhook delivery, without a daemon.
 *
 * stdin is a line of JSON, {method, headers, query}, and then the body; stdout is
 * {status, body}. What is accepted lies in spool/control/ before that is printed.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "cli/commands.h"
#include "daemon/main/config_reload.h"
#include "daemon/main/control.h"
#include "daemon/sources/webhooks.h"
#include "web/hook.h"

#define LARGEST_REQUEST (2 * MIB)

/* How much of its rate a route has used lies in a file, for all machines to share. */
static Answer
receive(const Cli *cli, const Route *route, const Incoming *incoming, json_t *events)
{
	g_autofree char *path = id_key(CACHE_DIR "/rate-", route->name);
	file_make_dirs(cli->root, CACHE_DIR, NULL);
	autoclose int file = file_open_beneath(cli->root, path, O_RDWR | O_CREAT);
	fcntl(file, F_OFD_SETLKW, &(struct flock){ .l_type = F_WRLCK });
	Time before = 0;
	Time booked = read(file, &before, sizeof before) > 0 ? before : 0;
	Answer answer = hook_receive(route, incoming, g_get_real_time(), &booked, events);
	if (booked != before && lseek(file, 0, SEEK_SET) == 0)
		file_write_all(file, &booked, sizeof booked);
	return answer;
}

static bool
leave_order(const Cli *cli, const char *route, json_t *events, GError **err)
{
	g_autoptr(json_t) order =
	    json_pack("{ss ss sO}", "command", "hook", "route", route, "events", events);
	g_autofree char *text = json_to_text(order);
	if (strlen(text) > LARGEST_ORDER)
		return fail(err, EX_DATAERR, "the delivery's events are too large");
	g_autofree char *path = cli_leave_order(cli, order, err);
	return path != NULL;
}

static bool
take(const Cli *cli, const Incoming *incoming, Answer *answer, GError **err)
{
	g_autoptr(Table) table = store_peek(cli->root, err);
	g_autoptr(Config) config =
	    table ? config_read_effective(cli->root, table, err) : NULL;
	if (!config)
		return false;
	Route route = { .name = cli->argv[0] };
	route.options = json_object_get(config_get(config, "webhooks"), route.name);
	if (!route.options) {
		*answer = answer_text(404, "no such route");
		return true;
	}
	if (g_bytes_get_size(incoming->body) > hook_size_limit(route.options)) {
		*answer = answer_text(413, "the body is too large");
		return true;
	}
	if (webhooks_is_full(table, route.name, route.options))
		return fail(
		    err, EX_TEMPFAIL, "%s is paused, and holds too much", route.name);

	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	route.secret = secrets_get(secrets, field_str(route.options, "secret"), err);
	if (!route.secret)
		return false;
	g_autoptr(json_t) events = json_array();
	*answer = receive(cli, &route, incoming, events);
	secrets_redact_json(secrets, events);
	return !json_array_size(events) || leave_order(cli, route.name, events, err);
}

bool
cmd_hook(Cli *cli, GError **err)
{
	if (!cli_open(cli, NULL, 1, 1, err))
		return false;
	g_autoptr(GBytes) request =
	    file_read_fd(STDIN_FILENO, "stdin", LARGEST_REQUEST, err);
	if (!request)
		return false;
	size_t size = 0;
	const char *text = g_bytes_get_data(request, &size);
	size_t line = strcspn(text, "\n"), start = MIN(line + 1, size);
	g_autoptr(json_t) head = json_from_text(text, line, NULL);
	if (!json_is_object(head))
		return fail(err, EX_DATAERR,
		    "stdin must start with a line such as {\"headers\": {\"authorization\": \"Bearer ...\"}}");

	g_autoptr(GBytes) body = g_bytes_new_from_bytes(request, start, size - start);
	Incoming incoming = { .method = field_str(head, "method") ?: "POST",
		.path = HOOK_PATH,
		.query = json_object_get(head, "query"),
		.headers = json_object_get(head, "headers"),
		.body = body };
	g_auto(Answer) answer = { 0 };
	if (!take(cli, &incoming, &answer, err))
		return false;
	g_autoptr(json_t) said =
	    json_pack("{si ss}", "status", (int)answer.status, "body", answer.body);
	cli_print_json(said);
	return true;
}
