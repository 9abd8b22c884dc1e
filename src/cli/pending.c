#include <stdio.h>

#include "approvals/form.h"
#include "approvals/pending.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/decide.h"
#include "cli/listing.h"
#include "store/store.h"

static json_t *
columns_of(const Request *request, Time now)
{
	g_autofree char *left = duration_format(MAX(request->expires - now, 0));
	g_autofree char *votes =
	    g_strdup_printf("%zu of %d", json_array_size(request->votes), request->needs);
	g_autofree char *whole = request_summary(request);
	g_autofree char *summary = text_line(whole, 80);
	return json_pack("[s s s? s s s]", request->id,
	    request->risk ?: pending_kind(request), request->thread, left, votes,
	    summary);
}

static void
print_list(const Cli *cli, const Table *table, const GPtrArray *ids, size_t shown)
{
	g_autoptr(json_t) rows = json_array();
	for (size_t i = 0; i < shown; i++) {
		g_autoptr(Request) request = request_load(table, ids->pdata[i]);
		json_array_append_new(rows, columns_of(request, cli->now));
	}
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
	if (json) {
		g_autoptr(GTimeZone) zone = cli_zone(cli);
		g_autoptr(json_t) list = one
		    ? json_pack("[o]", pending_describe(one, zone))
		    : pending_list(cli->root, table, cli->now, zone, 0);
		cli_print_json(list);
		return true;
	}
	g_autoptr(GPtrArray) ids = pending_ids(cli->root, table, cli->now, 0);
	size_t shown = MIN(ids->len, listing_limit() ?: G_MAXSIZE);
	print_list(cli, table, ids, shown);
	listing_end(shown, ids->len);
	return true;
}
