/* log.c - list what git has recorded, latest first. */
#include "cli/commands.h"

#include "base/text.h"
#include "cli/names.h"
#include "history/commit_info.h"
#include "history/log_index.h"

#define DEFAULT_LIMIT 50

/* A long table is printed in parts of so many rows. */
#define ROWS_AT_ONCE 2000

static char *
summary_of(const json_t *info)
{
	GString *out = g_string_new(field_str(info, "subject"));
	if (!field_is(info, "author", DAEMON_NAME))
		g_string_append_printf(out, " (%s)", field_str(info, "author"));
	if (field_num(info, "cost") > 0)
		g_string_append_printf(out, " $%.4f", field_num(info, "cost"));
	return g_string_free(out, FALSE);
}

static json_t *
row_of(const json_t *info)
{
	g_autofree char *time = cli_minute(field_str(info, "time") ?: "");
	g_autofree char *thread = text_line(field_str(info, "thread") ?: "-", 24);
	g_autofree char *summary = summary_of(info);
	return json_pack("[s s# s s s]", time, field_str(info, "commit"), 8,
	    field_str(info, "kind"), thread, summary);
}

typedef struct {
	Repo *repo;
	GTimeZone *zone;
	size_t printed;
	json_t *rows; /* not printed yet; NULL for JSON */
} LogOutput;

static void
print_rows(LogOutput *out)
{
	static const char *const heading[] = { "TIME", "COMMIT", "KIND", "THREAD", "WHAT",
		NULL };
	cli_print_columns(out->printed ? NULL : heading, out->rows);
	out->printed += json_array_size(out->rows);
	json_array_clear(out->rows);
}

static void
print_commit(git_commit *commit, void *data)
{
	LogOutput *out = data;
	g_autoptr(json_t) info = commit_info_read(commit, out->zone);
	if (!out->rows) {
		json_object_set_new(info, "files", commit_info_files(out->repo, commit));
		cli_print_json_item(info, out->printed++);
		return;
	}
	json_array_append_new(out->rows, row_of(info));
	if (json_array_size(out->rows) == ROWS_AT_ONCE)
		print_rows(out);
}

bool
cmd_log(Cli *cli, GError **err)
{
	gboolean json = FALSE;
	int limit = DEFAULT_LIMIT;
	g_autofree char *thread = NULL;
	const GOptionEntry options[] = {
		{ "thread", 't', 0, G_OPTION_ARG_STRING, &thread, "Only this thread",
		    "NAME" },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &limit,
		    "At most N (" G_STRINGIFY(DEFAULT_LIMIT) "); 0 is all", "N" },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 0, err))
		return false;
	if (limit < 0)
		return fail(err, EX_USAGE, "--limit cannot be negative");
	g_autofree char *name = thread ? names_expand_thread(cli, thread, err) : NULL;
	if (thread && !name)
		return false;
	g_autoptr(Repo) repo = repo_open(cli->path, false, err);
	g_autoptr(git_commit) tip = NULL;
	if (!repo || !repo_tip(repo, &tip, err))
		return false;

	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autoptr(json_t) rows = json ? NULL : json_array();
	LogOutput out = { repo, zone, 0, rows };
	log_index_visit(repo, tip, name, limit, print_commit, &out);
	if (json)
		cli_end_json_items(out.printed);
	else
		print_rows(&out);
	return true;
}
