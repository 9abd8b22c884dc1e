#include "daemon/memory/index_sync.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/ticker.h"
#include "extract/extract.h"
#include "state/spend_row.h"

#define MAX_LIMIT 1000

/* How long to wait for the daemon to index; it may be stopped, stuck or remote. */
#define PATIENCE (500 * G_TIME_SPAN_MILLISECOND)

/* Whether a daemon has just brought the index up to date. */
static bool
daemon_updates(const Cli *cli)
{
	if (!store_is_leased(cli->root) ||
	    !file_make_dirs(cli->root, SEARCH_ASKS_DIR, NULL))
		return false;
	g_autofree char *name = id_random(ID_LENGTH);
	autoclose int asks = openat(cli->root, SEARCH_ASKS_DIR, O_PATH | O_CLOEXEC);
	if (mknodat(asks, name, S_IFREG | 0600, 0) < 0)
		return false;
	gint64 deadline = g_get_monotonic_time() + PATIENCE;
	while (file_exists(asks, name) && g_get_monotonic_time() < deadline)
		g_usleep(250);
	return unlinkat(asks, name, 0) < 0;
}

/* Only the daemon writes the day's account. */
static bool
leave_bill(const Cli *cli, Spend used, GError **err)
{
	g_autoptr(json_t) order = json_pack("{ss}", "command", "spent");
	spend_add_to_json(order, used);
	g_autofree char *path = cli_leave_order(cli, order, err);
	return path != NULL;
}

static void
print_json(const GPtrArray *hits, GTimeZone *zone)
{
	g_autoptr(json_t) rows = json_array();
	for (guint i = 0; i < hits->len; i++) {
		const Hit *hit = hits->pdata[i];
		g_autofree char *path = g_utf8_make_valid(hit->path, -1);
		g_autofree char *date = time_format(hit->date, zone);
		json_array_append_new(rows,
		    json_pack("{ss sI ss ss ss sf}", "path", path, "line",
		        (json_int_t)hit->line, "text", hit->text, "date", date, "trust",
		        trust_name(hit->trust), "score", hit->score));
	}
	cli_print_json(rows);
}

static void
print_hit(const Hit *hit, GTimeZone *zone)
{
	g_autofree char *valid = g_utf8_make_valid(hit->path, -1);
	g_autofree char *path = text_line(valid, PATH_MAX);
	g_autofree char *date = time_format_as(hit->date, zone, "%F");
	g_autofree char *text = text_plain(hit->text);
	printf("%s:%" G_GINT64_FORMAT ": %s, %s\n", path, hit->line, date,
	    trust_name(hit->trust));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++)
		if (**line)
			printf("    %s\n", *line);
}

bool
cmd_search(Cli *cli, GError **err)
{
	int limit = 10;
	gboolean json = FALSE;
	const GOptionEntry options[] = {
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &limit, "Print at most N hits (10)",
		    "N" },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 1, -1, err))
		return false;
	if (limit < 1 || limit > MAX_LIMIT)
		return fail(
		    err, EX_USAGE, "--limit: %d is not in 1-%d", limit, MAX_LIMIT);
	g_autoptr(Config) config = config_load(cli->root, err);
	if (!config || !sources_check(config, err))
		return false;

	g_autoptr(Sources) sources = sources_new(config, cli->root, cli->path);
	for (char **folder = sources->folders; *folder; folder++)
		if (access(*folder, R_OK) < 0)
			report("knowledge: %s: %s", *folder, g_strerror(errno));

	g_autofree char *typed = g_strjoinv(" ", cli->argv);
	g_autofree char *query = text_decode(typed, strlen(typed), NULL);
	char *nothing[] = { NULL };
	EmbedMeter meter = { 0 };
	g_autoptr(Table) table = sources->embeddings ? store_peek(cli->root, NULL) : NULL;
	if (table)
		meter.allowed = spend_left_today(table, config, cli->now, 1);
	g_auto(Conversions) conversions = { .convert = extract_text };
	Lookup lookup = { .sources = sources,
		.conversions = &conversions,
		.meter = &meter,
		.changed = daemon_updates(cli) ? nothing : NULL,
		.now = cli->now,
		.query = query,
		.limit = limit };
	Ticker *ticker = ticker_begin("bringing the index up to date");
	g_autoptr(SearchResults) found = search_find(&lookup, err);
	ticker_end(ticker);
	if (meter.used.tokens && !leave_bill(cli, meter.used, found ? err : NULL))
		return false;
	if (!found)
		return false;
	if (found->remark)
		report("%s", found->remark);
	if (found->unread)
		report(
		    "%u documents are not read yet, and were not searched; search again to go on",
		    found->unread);
	g_autofree char *missing = strings_join(conversions.missing, ", ");
	if (*missing)
		report("some documents are not searched; install %s", missing);
	if (json)
		print_json(found->hits, config->zone);
	else if (!found->hits->len && cli_is_watched())
		fputs("Nothing found.\n", stderr);
	for (guint i = 0; !json && i < found->hits->len; i++)
		print_hit(found->hits->pdata[i], config->zone);
	return true;
}
