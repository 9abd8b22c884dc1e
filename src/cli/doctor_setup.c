#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/doctor.h"
#include "daemon/builtins/builtins.h"
#include "daemon/main/parts.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/catalog.h"
#include "daemon/tools/shell_exec.h"
#include "state/timer_row.h"
#include "state/timer_text.h"
#include "timers/timer.h"
#include "tools/credentials.h"

void
check_config(Doctor *doctor)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(Config) config = config_load(doctor->cli->root, &err);
	if (config && parts_check(config, &err))
		doctor->config = g_steal_pointer(&config);
	else
		found_error(
		    doctor, EX_CONFIG, err, "edit it; nightdesk.yaml(5) has every key");

	struct stat desk;
	if (fstat(doctor->cli->root, &desk) == 0 && desk.st_mode & 077) {
		g_autofree char *path = cli_quote_desk(doctor->cli);
		found_fault(doctor, EX_NOPERM, "others can enter the desk (mode %o)",
		    desk.st_mode & 0777);
		remedy(doctor, "chmod 700 %s", path);
	}
	if (found_nothing(doctor))
		found_well(doctor, CONFIG_FILE " is sound, and the desk is private");
}

void
awaited_child_done(const SpawnResult *result, void *awaited)
{
	*(Awaited *)awaited = (Awaited){ true, spawn_explain(result, NULL) };
}

void
check_sandbox(Doctor *doctor)
{
	Desk desk = { .path = doctor->cli->path, .config = doctor->config };
	Awaited shell = { 0 };
	shell_run(&desk,
	    &(ShellCommand){ .command = "test -w . && ! test -e ../" CONFIG_FILE,
	        .work.access = WORK_COMMON,
	        .timeout = G_TIME_SPAN_MINUTE,
	        .done = awaited_child_done,
	        .data = &shell });
	g_autofree char *failure = await_failure(&shell);
	if (!failure) {
		found_well(
		    doctor, "a command runs in it, with work/ and without the desk");
		return;
	}
	g_autoptr(GError) err = NULL;
	fail(&err, EX_UNAVAILABLE, "a command in it %s", failure);
	found_error(doctor, EX_UNAVAILABLE, err,
	    "install bubblewrap, allow user namespaces, and check the paths under sandbox:; "
	    "see nightdesk-tools(5)");
}

static void
check_paths(Doctor *doctor, const Tool *tool, GStrv paths)
{
	for (; paths && *paths; paths++) {
		g_autofree char *path = sandbox_expand(tool->desk, *paths);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			continue;
		found_fault(
		    doctor, EX_CONFIG, "%s cannot start without %s", tool->name, path);
		remedy(
		    doctor, "create it, or take it out of tools/%s/tool.md", tool->name);
	}
}

static void
check_tool(Doctor *doctor, const char *name)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(Tool) tool = catalog_load(doctor->cli->path, builtins, name, &err);
	if (!tool) {
		found_error(doctor, EX_CONFIG, err,
		    "it is off until it is mended; see nightdesk-tools(5)");
		return;
	}
	g_autoptr(json_t) templates = json_pack("[O* O* O* O*]",
	    json_object_get(tool->front, "hosts"), json_object_get(tool->front, "env"),
	    json_object_get(tool->mcp, "url"), json_object_get(tool->mcp, "header"));
	g_autofree char *text = json_to_text(templates);
	g_free(secrets_fill(doctor->secrets, text, &err));
	g_prefix_error(&err, "%s: ", name);
	if (err)
		found_error(doctor, EX_CONFIG, err, "set it");
	check_paths(doctor, tool, tool->read);
	check_paths(doctor, tool, tool->write);
}

/* key is a name or a pattern, in any letter case. */
static bool
names_a_tool(const char *key, const GPtrArray *names)
{
	g_autofree char *pattern = g_ascii_strdown(key, -1);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = g_ascii_strdown(names->pdata[i], -1);
		if (g_pattern_match_simple(pattern, name))
			return true;
	}
	for (const Builtin *const *builtin = builtins; *builtin; builtin++)
		if (g_pattern_match_simple(pattern, (*builtin)->name))
			return true;
	return false;
}

static void
check_policy(Doctor *doctor, const GPtrArray *names)
{
	const char *key;
	json_t *rules;
	json_object_foreach(config_get(doctor->config, "policy"), key, rules) {
		if (text_is_among(key, "L0 L1 L2 L3") || names_a_tool(key, names))
			continue;
		found_warning(
		    doctor, "policy.%s binds nothing: no tool has that name", key);
		remedy(doctor, "correct or remove it in " CONFIG_FILE);
	}
}

void
check_tools(Doctor *doctor)
{
	g_autoptr(GPtrArray) names = tool_names(doctor->cli->root);
	for (guint i = 0; i < names->len; i++)
		check_tool(doctor, names->pdata[i]);
	if (doctor->config)
		check_policy(doctor, names);
	if (found_nothing(doctor))
		found_well(doctor, "%u, with all that they need", names->len);
}

static void
check_last_firing(Doctor *doctor, const char *name)
{
	g_autoptr(GPtrArray) records = timer_row_records(doctor->table, name);
	if (!records->len)
		return;
	Slots last = slots_from_json(((Row *)records->pdata[records->len - 1])->value);
	if (!g_str_equal(fate_outcome(last.fate), "failed") &&
	    last.fate != FATE_OVERLAP && last.fate != FATE_WHEN_FAILED)
		return;
	const char *reason = fate_reason(last.fate);
	found_warning(doctor, "%s: its last firing %s%s", name,
	    reason ? "came to nothing: " : "failed", reason ? reason : "");
	remedy(doctor,
	    "'nightdesk timers %s' names its threads, and 'nightdesk doctor THREAD' explains one",
	    name);
}

static void
check_timer(Doctor *doctor, const char *entry, Zones *zones)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *name = timer_name(entry, &err);
	g_autofree char *path = name ? timer_path(name) : NULL;
	g_autoptr(GBytes) bytes = path
	    ? file_read_beneath(doctor->cli->root, path, TIMER_MAX_SIZE, &err)
	    : NULL;
	g_autoptr(Timer) timer = bytes
	    ? timer_text_parse(doctor->table, bytes, path, zones, doctor->cli->now, &err)
	    : NULL;
	if (timer)
		check_last_firing(doctor, name);
	else
		found_error(doctor, EX_CONFIG, err,
		    "it is off until it is mended; see nightdesk-timers(5)");
}

void
check_timers(Doctor *doctor)
{
	g_autoptr(GTimeZone) home = cli_zone(doctor->cli);
	g_autoptr(Zones) zones = zones_new(home);
	g_autoptr(GPtrArray) entries = file_list(doctor->cli->root, TIMERS_DIR);
	guint count = 0;
	for (guint i = 0; i < entries->len; i++)
		if (!file_is_temporary(entries->pdata[i])) {
			check_timer(doctor, entries->pdata[i], zones);
			count++;
		}
	if (found_nothing(doctor))
		found_well(doctor, "%u, all sound", count);
}
