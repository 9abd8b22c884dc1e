#include "cli/cli.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "cli/command.h"
#include "store/store.h"
#include "sys/identity.h"
#include "sys/watch.h"

static char *
desk_path(const char *given)
{
	const char *named = given ? given : g_getenv("NIGHTDESK_DIR");
	if (named && *named)
		return g_canonicalize_filename(named, NULL);
	return g_build_filename(g_get_home_dir(), "desk", NULL);
}

/* GLib leaves a "--" in place if what follows it looks like an option. */
static void
drop_separator(Cli *cli)
{
	for (int i = 0; i < cli->argc; i++)
		if (g_str_equal(cli->argv[i], "--")) {
			memmove(cli->argv + i, cli->argv + i + 1,
			    (cli->argc-- - i) * sizeof *cli->argv);
			return;
		}
}

bool
cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **err)
{
	const Command *command = cli->command;
	g_autofree char *dir = NULL;
	const GOptionEntry common[] = {
		{ "desk", 'd', 0, G_OPTION_ARG_FILENAME, &dir,
		    "The desk; else $NIGHTDESK_DIR, else ~/desk", "DIR" },
		{ 0 },
	};
	g_autofree char *example =
	    g_strconcat("Example:\n  ", command->example, "\n", NULL);
	g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, example);
	if (options)
		g_option_context_add_main_entries(context, options, NULL);
	g_option_context_add_main_entries(context, common, NULL);

	g_autoptr(GError) problem = NULL;
	if (!g_option_context_parse(context, &cli->argc, &cli->argv, &problem))
		return fail(err, EX_USAGE, "%s; see 'nightdesk %s --help'",
		    problem->message, command->name);
	cli->argc--;
	cli->argv++;
	drop_separator(cli);
	if (cli->argc < least || (most >= 0 && cli->argc > most))
		return fail(err, EX_USAGE,
		    "usage: nightdesk %s [OPTION...] %s\nexample: %s", command->name,
		    command->operands, command->example);
	cli->path = desk_path(dir);
	return true;
}

bool
cli_open_as_caller(
    Cli *cli, const GOptionEntry *options, int least, int most, GError **err)
{
	return cli_parse(cli, options, least, most, err) &&
	    (cli->root = layout_open(cli->path, err)) >= 0;
}

bool
cli_open(Cli *cli, const GOptionEntry *options, int least, int most, GError **err)
{
	return cli_open_as_caller(cli, options, least, most, err) &&
	    cli_become_owner(cli, err);
}

void
cli_name_desk(Cli *cli, const char *operand)
{
	g_free(cli->path);
	cli->path = g_canonicalize_filename(operand, NULL);
}

bool
cli_become_owner(Cli *cli, GError **err)
{
	struct stat desk;
	if (geteuid() != 0 || fstat(cli->root, &desk) < 0 || desk.st_uid == 0)
		return true;
	Identity owner = identity_of_owner(&desk);
	cli->visiting = true;
	if (owner.home)
		g_setenv("HOME", owner.home, TRUE);
	return identity_assume(&owner) ||
	    fail_errno(err, "become the owner of %s", cli->path);
}

size_t
cli_columns(void)
{
	struct winsize size;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

const char *
cli_style(Style style)
{
	static const char *const escapes[] = { "\033[0m", "\033[1m", "\033[2m",
		"\033[1;31m" };
	bool wanted = text_is_blank(g_getenv("NO_COLOR")) &&
	    g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	return wanted && isatty(STDOUT_FILENO) ? escapes[style] : "";
}

bool
cli_is_watched(void)
{
	return isatty(STDOUT_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

char *
cli_quote(const char *word)
{
	size_t plain = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:@/");
	return plain && !word[plain] ? g_strdup(word) : g_shell_quote(word);
}

char *
cli_quote_desk(const Cli *cli)
{
	const char *rest =
	    cli->visiting ? NULL : path_within(cli->path, g_get_home_dir());
	if (!rest || !*rest)
		return cli_quote(cli->path);
	g_autofree char *quoted = cli_quote(rest);
	return g_strconcat("~/", quoted, NULL);
}

char *
cli_invocation(const Cli *cli)
{
	g_autofree char *usual = desk_path(NULL), *path = cli_quote_desk(cli);
	return !cli->visiting && g_str_equal(cli->path, usual)
	    ? g_strdup("nightdesk")
	    : g_strconcat("nightdesk -d ", path, NULL);
}

void
cli_remind_to_run(const Cli *cli)
{
	if (!cli_is_watched() || store_is_attended(cli->root))
		return;
	g_autofree char *nightdesk = cli_invocation(cli);
	fflush(stdout);
	report("no daemon runs, so this waits for '%s run --once'", nightdesk);
}

char *
cli_minute(const char *time)
{
	return g_strdelimit(g_strndup(time, strlen("2027-03-01T09:00")), "T", ' ');
}

void
cli_print_json(const json_t *value)
{
	g_autoptr(GString) text = g_string_new(NULL);
	json_append_with(text, value, JSON_INDENT(2));
	puts(text->str);
}

void
cli_print_json_item(json_t *item, size_t index)
{
	/* Print it as an array's only item, for the indentation, and without the
	 * brackets. */
	g_autoptr(json_t) alone = json_pack("[O]", item);
	g_autoptr(GString) text = g_string_new(NULL);
	json_append_with(text, alone, JSON_INDENT(2));
	putchar(index ? ',' : '[');
	fwrite(text->str + 1, 1, text->len - strlen("[\n]"), stdout);
}

void
cli_end_json_items(size_t count)
{
	puts(count ? "\n]" : "[]");
}

void
cli_print_columns(const char *const *heading, const json_t *rows)
{
	size_t columns = heading ? g_strv_length((char **)heading)
	                         : json_array_size(json_array_get(rows, 0));
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	for (size_t c = 0; heading && c < columns; c++)
		g_ptr_array_add(cells, g_strdup(heading[c]));
	for (size_t i = 0; i < json_array_size(rows) * columns; i++) {
		const char *text = json_string_value(
		    json_array_get(json_array_get(rows, i / columns), i % columns));
		g_ptr_array_add(cells, text_line(text ? text : "", 500));
	}

	g_autofree size_t *widths = g_new0(size_t, columns);
	for (guint i = 0; columns && i < cells->len; i++)
		widths[i % columns] =
		    MAX(widths[i % columns], text_width(cells->pdata[i]));
	g_autoptr(GString) line = g_string_new(NULL);
	for (guint i = 0; columns && i < cells->len; i++) {
		const char *cell = cells->pdata[i];
		g_string_append(line, cell);
		for (size_t at = text_width(cell); at < widths[i % columns] + 2; at++)
			g_string_append_c(line, ' ');
		if ((i + 1) % columns == 0) {
			puts(g_strchomp(line->str));
			g_string_truncate(line, 0);
		}
	}
}

GTimeZone *
cli_zone(const Cli *cli)
{
	g_autoptr(Config) config = config_load(cli->root, NULL);
	return config ? g_time_zone_ref(config->zone) : zone_local();
}

static void
ignore(
    G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, G_GNUC_UNUSED void *data)
{
}

Watch *
cli_watch(const Cli *cli, const char *dir, GError **err)
{
	Watch *watch = watch_new(cli->path, err);
	if (watch) {
		watch_add(watch, dir, false, ignore, NULL);
		watch_add(watch, "spool", false, ignore, NULL);
	}
	return watch;
}

static gboolean
wake(G_GNUC_UNUSED void *data)
{
	return G_SOURCE_CONTINUE;
}

void
cli_wait(void)
{
	/*
	 * Wake up regularly too: inotify reports that an exiting daemon has closed its
	 * log just before its lock is released.
	 */
	guint timer = g_timeout_add(250, wake, NULL);
	g_main_context_iteration(NULL, TRUE);
	g_source_remove(timer);
}

char *
cli_leave_order(const Cli *cli, const json_t *order, GError **err)
{
	g_autofree char *text = json_to_text(order);
	g_autofree char *id = id_new(g_get_real_time());
	g_autofree char *path = g_strdup_printf(CONTROL_DIR "/%s.json", id);
	return file_make_dirs(cli->root, CONTROL_DIR, err) &&
	        file_deliver(cli->root, CONTROL_DIR, path, text, strlen(text), err)
	    ? g_steal_pointer(&path)
	    : NULL;
}

bool
cli_order_within(Cli *cli, json_t *order, GTimeSpan patience, GError **err)
{
	g_autoptr(Watch) watch = cli_watch(cli, CONTROL_DIR, err);
	g_autofree char *path = watch ? cli_leave_order(cli, order, err) : NULL;
	json_decref(order);
	if (!path)
		return false;
	gint64 start = g_get_monotonic_time();
	while (file_exists(cli->root, path) && store_is_leased(cli->root)) {
		if (g_get_monotonic_time() - start > patience) {
			unlinkat(cli->root, path, 0);
			return fail(err, EX_TEMPFAIL, "the daemon does not answer");
		}
		cli_wait();
	}
	return true;
}

bool
cli_order(Cli *cli, json_t *order, GError **err)
{
	return cli_order_within(cli, order, G_MAXINT64, err);
}
