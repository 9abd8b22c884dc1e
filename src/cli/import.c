/*
 * import.c - nightdesk import: move in from OpenClaw or Hermes.
 */
#include <stdio.h>

#include "cli/commands.h"
#include "kits/import.h"

static void
print_report(const Cli *cli, const Import *import)
{
	g_autofree char *command = cli_invocation(cli);
	if (import->standing->len)
		printf(
		    "%sThe agent is now told all this in every run, as your own words. Read it, and edit it in memory/.%s\n%s",
		    cli_style(STYLE_BOLD), cli_style(STYLE_PLAIN), import->standing->str);
	if (import->notes)
		printf(
		    "\nDaily notes: %zu. They count as outside content, since they may quote strangers.\n",
		    import->notes);
	if (import->skills->len)
		printf("\nSkills:\n%s", import->skills->str);
	if (import->timers->len)
		printf(
		    "\nTimers, all paused. Read each in timers/, stop %s, then: %s resume --timer NAME\n%s",
		    import->agent, command, import->timers->str);
	if (!import->addition->files->len)
		printf("%s has nothing that the desk lacks.\n", import->dir);
	addition_print_left_out(import->addition);
}

bool
cmd_import(Cli *cli, GError **err)
{
	if (!cli_open(cli, NULL, 1, 1, err))
		return false;
	g_autofree char *dir = g_canonicalize_filename(cli->argv[0], NULL);
	if (!g_file_test(dir, G_FILE_TEST_IS_DIR))
		return fail(err, EX_NOINPUT, "there is no folder %s", dir);

	g_autoptr(Addition) addition = addition_new(cli->path, cli->root);
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autoptr(GString) standing = g_string_new(NULL);
	g_autoptr(GString) skills = g_string_new(NULL);
	g_autoptr(GString) timers = g_string_new(NULL);
	Import import = { addition, dir, NULL, zone, cli->now, standing, skills, timers,
		0 };
	if (!import_hermes(&import, err) &&
	    (import.agent || !import_openclaw(&import, err)))
		return !import.agent &&
		    fail(err, EX_DATAERR,
		        "%s is neither OpenClaw's folder (~/.openclaw) nor that of Hermes (~/.hermes)",
		        dir);

	g_autofree char *message = g_strconcat("Import from ", import.agent, NULL);
	if (!addition_apply(addition, message, err))
		return false;
	print_report(cli, &import);
	return true;
}
