#include "cli/doctor.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/ticker.h"

enum {
	NEEDS_CONFIG = 1 << 0,
	NEEDS_STATE = 1 << 1,
	FOR_THREAD = 1 << 2, /* it also runs when one thread is asked about */
};

/* A check whose needs are not met is left out: an earlier one has said why. */
static const struct {
	const char *name;
	Check *run;
	unsigned flags;
} checks[] = {
	{ "config", check_config, FOR_THREAD },
	{ "state", check_state, FOR_THREAD },
	{ "model", check_models, NEEDS_CONFIG },
	{ "sandbox", check_sandbox, NEEDS_CONFIG },
	{ "tools", check_tools, 0 },
	{ "timers", check_timers, NEEDS_STATE },
	{ "channels", check_channels, NEEDS_CONFIG | NEEDS_STATE },
	{ "sources", check_sources, NEEDS_CONFIG },
	{ "repository", check_repository, NEEDS_STATE },
	{ "mirror", check_mirror, NEEDS_CONFIG | NEEDS_STATE },
	{ "disk", check_disk, 0 },
	{ "daemon", check_daemon, NEEDS_STATE | FOR_THREAD },
	{ "threads", check_threads, NEEDS_STATE | FOR_THREAD },
};

/* It may quote a server, a file's name or a model. */
G_GNUC_PRINTF(2, 0)
static json_t *
safe_text(const Exam *exam, const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *redacted = secrets_redact(exam->secrets, raw);
	g_autofree char *line = text_line(redacted, 600);
	return json_string(line);
}

static void
add_finding(Exam *exam, const char *level, json_t *text)
{
	json_array_append_new(exam->findings,
	    json_pack("{ss ss so}", "check", exam->check, "level", level, "text", text));
}

static json_t *
last_finding(const Exam *exam)
{
	return json_array_get(exam->findings, json_array_size(exam->findings) - 1);
}

void
found_well(Exam *exam, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_finding(exam, "ok", safe_text(exam, format, args));
	va_end(args);
}

void
found_warning(Exam *exam, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_finding(exam, "warning", safe_text(exam, format, args));
	va_end(args);
}

void
found_fault(Exam *exam, int status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_finding(exam, "fault", safe_text(exam, format, args));
	va_end(args);
	if (!exam->cli->status)
		exam->cli->status = status;
}

void
remedy(Exam *exam, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	json_object_set_new(last_finding(exam), "remedy", safe_text(exam, format, args));
	va_end(args);
}

void
found_error(Exam *exam, int status, const GError *err, const char *otherwise)
{
	const char *advice = g_strrstr(err->message, "; ");
	int length =
	    (int)(advice ? (size_t)(advice - err->message) : strlen(err->message));
	found_fault(exam, status, "%.*s", length, err->message);
	remedy(exam, "%s", advice ? advice + 2 : otherwise);
}

bool
found_nothing(const Exam *exam)
{
	return !field_is(last_finding(exam), "check", exam->check);
}

bool
needs_secret(Exam *exam, const char *who, const char *name)
{
	g_autoptr(GError) err = NULL;
	if (!name || secrets_get(exam->secrets, name, &err))
		return true;
	g_prefix_error(&err, "%s: ", who);
	found_error(exam, EX_CONFIG, err, "set it");
	return false;
}

char *
await_failure(Awaited *awaited)
{
	while (!awaited->over)
		g_main_context_iteration(NULL, TRUE);
	return awaited->failure;
}

static void
print_finding(const json_t *finding)
{
	bool fault = field_is(finding, "level", "fault");
	printf("%s%-8s%s%-12s%s\n", cli_style(fault ? STYLE_ALARM : STYLE_PLAIN),
	    field_str(finding, "level"), cli_style(STYLE_PLAIN),
	    field_str(finding, "check"), field_str(finding, "text"));
	if (field_str(finding, "remedy"))
		printf("%20s-> %s\n", "", field_str(finding, "remedy"));
	fflush(stdout);
}

static void
examine(Exam *exam, bool aloud)
{
	for (size_t i = 0, told = 0; i < G_N_ELEMENTS(checks); i++) {
		unsigned flags = checks[i].flags;
		if ((flags & NEEDS_CONFIG && !exam->config) ||
		    (flags & NEEDS_STATE && !exam->table) ||
		    (exam->thread && !(flags & FOR_THREAD)))
			continue;
		exam->check = checks[i].name;
		g_autofree char *doing = g_strconcat("checking: ", exam->check, NULL);
		Ticker *ticker = ticker_begin(doing);
		checks[i].run(exam);
		ticker_end(ticker);
		while (aloud && told < json_array_size(exam->findings))
			print_finding(json_array_get(exam->findings, told++));
	}
}

bool
cmd_doctor(Cli *cli, GError **err)
{
	gboolean offline = FALSE, json = FALSE;
	const GOptionEntry options[] = {
		{ "offline", 0, 0, G_OPTION_ARG_NONE, &offline,
		    "Ask neither the models nor the mirror", NULL },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 1, err))
		return false;
	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	g_autoptr(json_t) findings = json_array();
	Exam exam = { .cli = cli,
		.offline = offline,
		.thread = cli->argc ? cli->argv[0] : NULL,
		.secrets = secrets,
		.findings = findings };
	examine(&exam, !json);
	if (json)
		cli_print_json(findings);
	json_decref(exam.overview);
	g_clear_pointer(&exam.table, table_free);
	g_clear_pointer(&exam.config, config_free);
	return true;
}
