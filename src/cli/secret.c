/*
 * nightdesk secret - list, set and remove the files in secrets/.
 *
 * A value is never an operand, where ps and the shell's history would have it,
 * and is never printed.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/commands.h"

#define LARGEST_SECRET (64 * KIB)
#define SHORTEST_REDACTED 6

static bool
list(const Cli *cli, bool as_json)
{
	g_autoptr(GPtrArray) names = file_list(cli->root, "secrets");
	g_autoptr(json_t) rows = json_array();
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = text_plain(names->pdata[i]);
		if (as_json)
			json_array_append_new(rows, json_pack("{ss}", "name", name));
		else
			puts(name);
	}
	if (as_json)
		cli_print_json(rows);
	else if (!names->len)
		fputs("No secrets. 'nightdesk secret set NAME' adds one.\n", stderr);
	return true;
}

/* Ctrl-C becomes a way to end the line, so that echo is always turned on again. */
static GBytes *
ask_quietly(const char *name, const struct termios *usual, GError **err)
{
	struct termios quiet = *usual;
	quiet.c_lflag &= ~(ECHO | ISIG);
	quiet.c_cc[VEOL] = usual->c_cc[VINTR];
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
	fprintf(stderr, "Value of %s: ", name);
	char line[4 * KIB];
	ssize_t size = read(STDIN_FILENO, line, sizeof line);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, usual);
	fputc('\n', stderr);

	if (size > 0 && line[size - 1] == (char)usual->c_cc[VINTR])
		raise(SIGINT);
	if (size > 0 && size < (ssize_t)sizeof line && line[size - 1] == '\n')
		return g_bytes_new(line, size);
	fail(err, EX_DATAERR,
	    "%s is not set: type one line of under 4 KiB, or give it on stdin", name);
	return NULL;
}

static bool
set(const Cli *cli, const char *name, GError **err)
{
	struct termios terminal;
	g_autoptr(GBytes) bytes = tcgetattr(STDIN_FILENO, &terminal) == 0
	    ? ask_quietly(name, &terminal, err)
	    : file_read_fd(STDIN_FILENO, "the secret", LARGEST_SECRET - 1, err);
	g_autofree char *value = bytes ? text_decode_strict(bytes, "stdin", err) : NULL;
	if (!value)
		return false;
	if (text_is_blank(value))
		return fail(
		    err, EX_DATAERR, "%s is not set: the value on stdin is empty", name);

	for (size_t end = strlen(value); value[end - 1] == '\n';)
		value[--end] = '\0';
	if (strlen(value) < SHORTEST_REDACTED)
		report(
		    "%s is under %d bytes long, so it is not redacted from what tools print",
		    name, SHORTEST_REDACTED);
	return secrets_save(cli->root, name, value, err);
}

bool
cmd_secret(Cli *cli, GError **err)
{
	gboolean as_json = FALSE;
	const GOptionEntry options[] = { CLI_JSON_OPTION(&as_json), { 0 } };
	if (!cli_open(cli, options, 0, -1, err))
		return false;
	const char *verb = cli->argc ? cli->argv[0] : "list";
	if (g_str_equal(verb, "list") && cli->argc <= 1)
		return list(cli, as_json);
	if (cli->argc != 2 || !(g_str_equal(verb, "set") || g_str_equal(verb, "rm")))
		return fail(err, EX_USAGE,
		    "usage: nightdesk secret [list | set NAME | rm NAME]; set reads the value from stdin");

	const char *name = cli->argv[1];
	if (!g_regex_match_simple("^\\w[\\w.-]{0,99}\\z", name, G_REGEX_RAW, 0))
		return fail(err, EX_USAGE,
		    "a secret's name is up to 100 letters, digits, _, - and .; its value goes on stdin");
	if (g_str_equal(verb, "set"))
		return set(cli, name, err);
	g_autofree char *path = g_build_filename("secrets", name, NULL);
	if (!file_exists(cli->root, path))
		return fail(err, EX_NOINPUT,
		    "no secret '%s'; 'nightdesk secret' lists them", name);
	return unlinkat(cli->root, path, 0) == 0 || fail_errno(err, "remove %s", path);
}
