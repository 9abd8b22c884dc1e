#include "cli/doctor.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/names.h"
#include "cli/ticker.h"

enum {
	NEEDS_CONFIG = 1 << 0,
	NEEDS_STATE = 1 << 1,
	FOR_THREAD = 1 << 2, /* it also runs when one thread is asked about */
};

/* A check whose needs are not met is left out: an earlier one has said why. */
static const struct {
	const char *name;
	DoctorCheck *run;
	unsigned flags;
} checks[] = {
	{ "config", check_config, FOR_THREAD },
	{ "state", check_state, FOR_THREAD },
	{ "model", check_models, NEEDS_CONFIG },
	{ "sandbox", check_sandbox, NEEDS_CONFIG },
	{ "projects", check_projects, NEEDS_CONFIG },
	{ "skills", check_skills, NEEDS_CONFIG },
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

/* A finding is redacted and made one line: it may quote a server, a file or a model. */
G_GNUC_PRINTF(2, 0)
static json_t *
safe_text(const Doctor *doctor, const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *line = secrets_quote(doctor->secrets, raw, 600);
	return json_string(line);
}

static void
add_finding(Doctor *doctor, const char *level, json_t *text)
{
	json_array_append_new(doctor->findings,
	    json_pack(
	        "{ss ss so}", "check", doctor->check, "level", level, "text", text));
}

static json_t *
last_finding(const Doctor *doctor)
{
	return json_array_get(doctor->findings, json_array_size(doctor->findings) - 1);
}

void
found_well(Doctor *doctor, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_finding(doctor, "ok", safe_text(doctor, format, args));
	va_end(args);
}

void
found_warning(Doctor *doctor, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_finding(doctor, "warning", safe_text(doctor, format, args));
	va_end(args);
}

void
found_fault(Doctor *doctor, int status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add_finding(doctor, "fault", safe_text(doctor, format, args));
	va_end(args);
	if (!doctor->cli->status)
		doctor->cli->status = status;
}

void
remedy(Doctor *doctor, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	json_object_set_new(
	    last_finding(doctor), "remedy", safe_text(doctor, format, args));
	va_end(args);
}

void
found_error(Doctor *doctor, int status, const GError *err, const char *otherwise)
{
	const char *advice = g_strrstr(err->message, "; ");
	int length =
	    (int)(advice ? (size_t)(advice - err->message) : strlen(err->message));
	found_fault(doctor, status, "%.*s", length, err->message);
	remedy(doctor, "%s", advice ? advice + 2 : otherwise);
}

bool
found_nothing(const Doctor *doctor)
{
	return !field_is(last_finding(doctor), "check", doctor->check);
}

bool
needs_secret(Doctor *doctor, const char *who, const char *name)
{
	g_autoptr(GError) err = NULL;
	if (!name || secrets_get(doctor->secrets, name, &err))
		return true;
	g_prefix_error(&err, "%s: ", who);
	found_error(doctor, EX_CONFIG, err, "set it");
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
run_checks(Doctor *doctor, bool print)
{
	for (size_t i = 0, printed = 0; i < G_N_ELEMENTS(checks); i++) {
		unsigned flags = checks[i].flags;
		if ((flags & NEEDS_CONFIG && !doctor->config) ||
		    (flags & NEEDS_STATE && !doctor->table) ||
		    (doctor->thread && !(flags & FOR_THREAD)))
			continue;
		doctor->check = checks[i].name;
		g_autofree char *doing = g_strconcat("checking: ", doctor->check, NULL);
		Ticker *ticker = ticker_begin(doing);
		checks[i].run(doctor);
		ticker_end(ticker);
		while (print && printed < json_array_size(doctor->findings))
			print_finding(json_array_get(doctor->findings, printed++));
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
	g_autofree char *thread =
	    cli->argc ? names_expand_thread(cli, cli->argv[0], err) : NULL;
	if (cli->argc && !thread)
		return false;
	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	g_autoptr(json_t) findings = json_array();
	Doctor doctor = { .cli = cli,
		.offline = offline,
		.thread = thread,
		.secrets = secrets,
		.findings = findings };
	run_checks(&doctor, !json);
	if (json)
		cli_print_json(findings);
	json_decref(doctor.overview);
	g_clear_pointer(&doctor.table, table_free);
	g_clear_pointer(&doctor.config, config_free);
	return true;
}
