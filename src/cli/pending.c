#include <stdio.h>

#include "approvals/form.h"
#include "approvals/pending.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/decide.h"
#include "cli/listing.h"
#include "store/store.h"

static json_t *
columns_of(const json_t *entry, Time now)
{
	Time expires = 0;
	time_parse(field_str(entry, "expires"), NULL, &expires, NULL);
	g_autofree char *left = duration_format(MAX(expires - now, 0));
	g_autofree char *votes = g_strdup_printf("%zu of %" G_GINT64_FORMAT,
	    json_array_size(json_object_get(entry, "votes")), field_int(entry, "needs"));
	g_autofree char *summary = text_line(field_str(entry, "summary"), 80);
	return json_pack("[s s s? s s s]", field_str(entry, "id"),
	    field_str(entry, field_str(entry, "risk") ? "risk" : "kind"),
	    field_str(entry, "thread"), left, votes, summary);
}

static void
print_list(const json_t *list, Time now)
{
	g_autoptr(json_t) rows = json_array();
	for (size_t i = 0; i < json_array_size(list); i++)
		json_array_append_new(rows, columns_of(json_array_get(list, i), now));
	if (json_array_size(rows))
		cli_print_columns((const char *[]){ "ID", "RISK", "THREAD", "EXPIRES",
		                      "VOTES", "WHAT", NULL },
		    rows);
	else
		fputs("No request waits.\n", stderr);
}

bool
cmd_pending(Cli *cli, GError **err)
{
	gboolean json = FALSE;
	const GOptionEntry options[] = { CLI_JSON_OPTION(&json), { 0 } };
	if (!cli_open(cli, options, 0, 1, err))
		return false;
	g_autoptr(Table) table = store_peek(cli->root, err);
	g_autoptr(Request) one =
	    table && cli->argc ? decide_find(cli, table, cli->argv[0], err) : NULL;
	if (!table || (cli->argc && !one))
		return false;

	/* From the record, which is what would run; and fit to be signed. */
	if (one && !json) {
		Request unsealed = form_unsealed(one);
		g_autofree char *text = form_current(&unsealed);
		fputs(text, stdout);
		return true;
	}
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	size_t limit = json ? 0 : listing_limit();
	g_autoptr(json_t) list = one
	    ? json_pack("[o]", pending_describe(one, zone))
	    : pending_list(cli->root, table, cli->now, zone, limit);
	if (json)
		cli_print_json(list);
	else
		print_list(list, cli->now);
	if (limit && json_array_size(list) == limit)
		listing_end(limit, pending_count(cli->root, table, cli->now));
	return true;
}
