#include "cli/command.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"

/* A row without a name is a heading. */
static const Command commands[] = {
	{ .summary = "Set up" },
	{ "init", "[DIR]", "Make a desk, and find a model for it",
	    "nightdesk init ~/desk" },
	{ "add", "[KIT | FOLDER | URL]",
	    "Add search, a calendar, mail, a brief or skills",
	    "nightdesk add search --url https://searx.example.com" },
	{ "import", "DIR", "Move in from OpenClaw or Hermes",
	    "nightdesk import ~/.openclaw" },
	{ "doctor", "[THREAD]", "Check the desk, or explain a thread that is stuck",
	    "nightdesk doctor --offline" },
	{ "secret", "[set NAME | rm NAME]", "List, set or remove secrets",
	    "nightdesk secret set GITHUB_TOKEN <token.txt" },
	{ "tool", "[NAME [JSON]]", "List the tools, or try one without a model",
	    "nightdesk tool shell '{\"command\": \"ls\"}'" },
	{ "mcp", "[add | remove] ...", "Add, list or remove the tools of MCP servers",
	    "nightdesk mcp add time -- mcp-server-time" },
	{ "login", "[NAME [URL]]", "Sign in to an MCP server or a tool's host",
	    "nightdesk login docs https://example.com/mcp" },
	{ "backup", "FILE | DIR | -", "Save the desk, also while it runs",
	    "nightdesk backup -R ~/.ssh/id_ed25519.pub /var/backups/" },
	{ "restore", "FILE [DIR]", "Make a paused desk from a backup",
	    "nightdesk restore -i ~/.ssh/id_ed25519 desk.tar.gz.age ~/desk" },
	{ .summary = "Run" },
	{ "run", "", "Watch the desk and do its work", "nightdesk run --once" },
	{ "serve", "DIR", "Look after every desk in a folder",
	    "nightdesk serve --listen 8787 /srv/desks" },
	{ "hook", "ROUTE", "Take a webhook's delivery from stdin, as serve does",
	    "nightdesk hook github <delivery" },
	{ "pause", "[THREAD]", "Hold the desk, a thread or a timer",
	    "nightdesk pause --timer digest" },
	{ "resume", "[THREAD]", "Undo a pause", "nightdesk resume" },
	{ .summary = "Talk" },
	{ "send", "[TEXT...]", "Put a message or an event in the inbox",
	    "df -h | nightdesk send --wait 'Is any disk filling up?'" },
	{ "chat", "", "Talk with the agent, and watch it work",
	    "nightdesk chat --thread trip" },
	{ "new", "[THREAD]", "Start a fresh conversation; memory and timers stay",
	    "nightdesk new" },
	{ "read", "", "Print the new messages, and mark them as read", "nightdesk read" },
	{ .summary = "Decide" },
	{ "pending", "[ID]", "List the requests that wait for a person",
	    "nightdesk pending" },
	{ "approve", "ID...", "Approve a request", "nightdesk approve k7f2mq" },
	{ "reject", "ID...", "Reject a request", "nightdesk reject k7f2mq" },
	{ "answer", "ID TEXT...", "Answer the agent's question",
	    "nightdesk answer k7f2mq 'The blue one.'" },
	{ "cancel", "[THREAD | JOB]", "Stop a thread, a job, a timer's threads, or all",
	    "nightdesk cancel main" },
	{ "retry", "[THREAD]", "Try again what failed, or waits for a retry",
	    "nightdesk retry --all" },
	{ .summary = "Look" },
	{ "status", "", "Show what runs, waits or has failed, and today's spend",
	    "nightdesk status --check" },
	{ "log", "", "List runs, decisions and edits", "nightdesk log --thread main" },
	{ "show", "[THREAD]", "Print a thread", "nightdesk show --prompt main" },
	{ "why", "FILE[:LINE]", "Find the run and the event that wrote a line of a file",
	    "nightdesk why memory/notes/owner.md:7" },
	{ "timers", "[NAME]", "Show what fires next",
	    "nightdesk timers --from '2027-03-01 09:00'" },
	{ "search", "QUERY...", "Search memory and past threads",
	    "nightdesk search when is the lease due" },
	{ "page", "[NAME]", "Print a person's link to the web page", "nightdesk page" },
	{ .summary = "Memory" },
	{ "confirm", "PATH | TIMER...", "Trust a note or timer as if you had written it",
	    "nightdesk confirm memory/notes/owner.md" },
	{ "forget", "PATH", "Remove a note and every copy of its text",
	    "nightdesk forget --history memory/notes/old-address.md" },
};

static void
print_help(FILE *out)
{
	fputs("Usage: nightdesk [-d DIR] COMMAND [OPTION...]\n", out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (commands[i].name)
			fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].summary);
		else
			fprintf(out, "\n%s\n", commands[i].summary);
	fputs("\nThe desk is DIR, else $NIGHTDESK_DIR, else ~/desk.\n"
	      "'nightdesk COMMAND --help' has options and an example.\n",
	    out);
}

/* What other programs have taught people to type. */
static const char *
usual_word_for(const char *name)
{
	static const char *const habits[][2] = {
		{ "--version", "version -v" },
		{ "run", "start daemon up" },
		{ "pause", "stop down" },
		{ "status", "ls list ps" },
		{ "send --wait", "ask say" },
		{ "approve", "allow accept yes" },
		{ "reject", "deny no" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(habits); i++)
		if (text_is_among(name, habits[i][1]))
			return habits[i][0];
	return NULL;
}

static const Command *
command_find(const char *name, GError **err)
{
	const char *names[G_N_ELEMENTS(commands)] = { 0 };
	for (size_t i = 0, count = 0; i < G_N_ELEMENTS(commands); i++) {
		if (g_strcmp0(commands[i].name, name) == 0)
			return &commands[i];
		if (commands[i].name)
			names[count++] = commands[i].name;
	}
	const char *usual = usual_word_for(name);
	const char *likely = usual ?: text_suggest(name, names);
	if (*name == '-' && !usual)
		fail(err, EX_USAGE, "a command comes before %s; see 'nightdesk --help'",
		    name);
	else if (likely)
		fail(err, EX_USAGE, "no command '%s'; did you mean '%s'?", name, likely);
	else
		fail(err, EX_USAGE, "no command '%s'; see 'nightdesk --help'", name);
	return NULL;
}

/* Moves the command's name before a -d that precedes it. False if there is no name. */
static bool
put_name_first(int argc, char **argv)
{
	int at = 1;
	if (argc > 1 && (g_str_equal(argv[1], "-d") || g_str_equal(argv[1], "--desk")))
		at = 3;
	else if (argc > 1 && g_str_has_prefix(argv[1], "--desk="))
		at = 2;
	if (at >= argc)
		return false;
	char *name = argv[at];
	memmove(argv + 2, argv + 1, (at - 1) * sizeof *argv);
	argv[1] = name;
	return true;
}

static bool
dispatch(Cli *cli, char **argv, const Runner *runners, GError **err)
{
	cli->command = command_find(argv[1], err);
	if (!cli->command)
		return false;
	g_autofree char *title = g_strconcat("nightdesk ", argv[1], NULL);
	g_set_prgname(title);
	for (; runners->name; runners++)
		if (g_str_equal(runners->name, argv[1]))
			return runners->run(cli, err);

	g_autofree char *daemon = file_beside_program("nightdeskd");
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	if (g_strcmp0(daemon, self) == 0)
		return fail(err, EX_USAGE, "run 'nightdesk %s' instead", argv[1]);
	execv(daemon, argv);
	return fail_errno(err, "start %s", daemon);
}

int
command_main(int argc, char **argv, const Runner *runners)
{
	/* All our text is UTF-8, also under cron, where the locale is C. */
	setlocale(LC_CTYPE, "C.UTF-8");
	umask(077);
	if (!put_name_first(argc, argv)) {
		print_help(stderr);
		return EX_USAGE;
	}

	if (argc == 3 && g_str_equal(argv[1], "help")) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}

	Cli cli = {
		.argc = argc - 1, .argv = argv + 1, .root = -1, .now = g_get_real_time()
	};
	g_autoptr(GError) err = NULL;
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1]))
		print_help(stdout);
	else if (g_str_equal(argv[1], "--version"))
		puts("nightdesk " VERSION);
	else
		dispatch(&cli, argv, runners, &err);
	g_free(cli.path);

	if (!err && (fflush(stdout) != 0 || ferror(stdout)))
		fail_errno(&err, "write the output");
	if (err)
		report("%s", err->message);
	return err ? error_status(err) : cli.status;
}
