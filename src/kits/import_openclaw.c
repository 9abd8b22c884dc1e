/*
 * import_openclaw.c - where OpenClaw keeps things, and what its jobs mean.
 */
#include "kits/import.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <sqlite3.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"

#define DATABASE "state/openclaw.sqlite"
#define HEARTBEAT_PERIOD (30 * G_TIME_SPAN_MINUTE)

static const char *const left_behind[][2] = {
	{ "credentials",
	    "credentials are never imported; set them with 'nightdesk secret set'" },
	{ ".env", "credentials are never imported" },
	{ "agents", "past conversations and logins" },
	{ "hooks", "hooks are programs for OpenClaw" },
	{ "extensions", "plugins are programs for OpenClaw" },
	{ 0 },
};

static gboolean
respell_json5(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
	g_autofree char *token = g_match_info_fetch(match, 0);
	g_string_append(out, *token == '/' ? " " : *token == ':' ? ": " : token);
	return FALSE;
}

/* Without its comments, and with a space after each colon, JSON5 is YAML. */
static Yaml *
read_config(Import *import)
{
	g_autofree char *path = g_build_filename(import->dir, "openclaw.json", NULL);
	if (!file_exists(AT_FDCWD, path))
		return NULL;
	g_autoptr(GError) err = NULL;
	g_autofree char *text = file_read_text(AT_FDCWD, path, MIB, &err);
	g_autoptr(GRegex) tokens = g_regex_new(
	    "\"(?:[^\"\\\\]++|\\\\.)*+\"|'(?:[^'\\\\]++|\\\\.)*+'|//[^\\n]*|/\\*.*?\\*/|:",
	    G_REGEX_DOTALL, 0, NULL);
	g_autofree char *yaml = text
	    ? g_regex_replace_eval(tokens, text, -1, 0, 0, respell_json5, NULL, &err)
	    : NULL;
	Yaml *config = yaml ? yaml_parse(yaml, path, 1, &err) : NULL;
	addition_leave_out(import->addition, "%s",
	    config ? "openclaw.json: models, chats, MCP servers and other settings"
	           : err->message);
	return config;
}

static char *
find_workspace(const Import *import, const json_t *defaults)
{
	const char *named = field_str(defaults, "workspace");
	const char *in_home = named ? path_within(named, "~") : NULL;
	g_autofree char *path = in_home
	    ? g_build_filename(g_get_home_dir(), in_home, NULL)
	    : g_canonicalize_filename(named ?: "workspace", import->dir);
	g_autofree char *usual = g_build_filename(import->dir, "workspace", NULL);
	/* In a folder that was copied here, the setting names the original's workspace.
	 */
	bool copied =
	    g_str_has_suffix(path, ".openclaw/workspace") && file_exists(AT_FDCWD, usual);
	if (!copied && file_exists(AT_FDCWD, path))
		return g_steal_pointer(&path);
	return g_strdup(file_exists(AT_FDCWD, usual) ? usual : import->dir);
}

static bool
select_jobs(const char *path, json_t *jobs, GError **err)
{
	sqlite3 *database = NULL;
	sqlite3_stmt *query = NULL;
	int status = sqlite3_open(path, &database)
	    ?: sqlite3_prepare_v2(
	           database, "SELECT job_json FROM cron_jobs", -1, &query, NULL);
	while (query && (status = sqlite3_step(query)) == SQLITE_ROW) {
		const char *text = (const char *)sqlite3_column_text(query, 0) ?: "";
		json_array_append_new(
		    jobs, json_from_outside(text, strlen(text), NULL) ?: json_object());
	}
	bool read = status == SQLITE_DONE ||
	    strstr(sqlite3_errmsg(database), "no such table") ||
	    fail(err, EX_DATAERR, DATABASE ": %s", sqlite3_errmsg(database));
	sqlite3_finalize(query);
	sqlite3_close(database);
	return read;
}

/* SQLite writes beside a database that it opens, even to read, so it gets a copy. */
static bool
read_database(const char *path, json_t *jobs, GError **err)
{
	static const char *const ends[] = { "", "-wal" };
	g_autofree char *scratch = g_dir_make_tmp("nightdesk-XXXXXX", err);
	if (!scratch)
		return false;
	g_autofree char *copy = g_build_filename(scratch, "jobs", NULL);
	bool copied = true;
	for (size_t i = 0; copied && i < G_N_ELEMENTS(ends); i++) {
		g_autofree char *from = g_strconcat(path, ends[i], NULL);
		g_autofree char *to = g_strconcat(copy, ends[i], NULL);
		if (!file_exists(AT_FDCWD, from))
			continue;
		g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, err);
		copied = file &&
		    g_file_set_contents_full(to, g_mapped_file_get_contents(file) ?: "",
		        g_mapped_file_get_length(file), G_FILE_SET_CONTENTS_NONE, 0600,
		        err);
	}
	bool read = copied && select_jobs(copy, jobs, err);
	file_remove_tree(AT_FDCWD, scratch, NULL);
	return read;
}

static json_t *
read_jobs(const Import *import, GError **err)
{
	g_autofree char *database = g_build_filename(import->dir, DATABASE, NULL);
	g_autofree char *file = g_build_filename(import->dir, "cron/jobs.json", NULL);
	g_autoptr(json_t) jobs = json_array();
	if (file_exists(AT_FDCWD, database) && !read_database(database, jobs, err))
		return NULL;
	return json_array_size(jobs) ? g_steal_pointer(&jobs)
	                             : import_read_jobs(file, err);
}

static GTimeSpan
milliseconds(const json_t *object, const char *key)
{
	return (GTimeSpan)CLAMP(field_num(object, key), 0, 1e14) *
	    G_TIME_SPAN_MILLISECOND;
}

/* Slots are whole periods from the anchor, which may be 0: the start of 1970. */
static Time
find_start(const json_t *job, const json_t *schedule, GTimeSpan every, Time now)
{
	bool anchored = json_is_number(json_object_get(schedule, "anchorMs"));
	Time anchor = anchored ? milliseconds(schedule, "anchorMs")
	    : milliseconds(json_object_get(job, "state"), "nextRunAtMs") ?: milliseconds(job, "createdAtMs");
	if (!every || (!anchored && !anchor))
		return 0;
	return anchor > now ? anchor : now - (now - anchor) % every;
}

static void
add_job(Import *import, const json_t *job)
{
	const json_t *schedule = json_object_get(job, "schedule");
	const json_t *payload = json_object_get(job, "payload");
	ImportedJob imported = { .id = field_str(job, "id"),
		.name = field_str(job, "name"),
		.disabled = json_is_false(json_object_get(job, "enabled")),
		.zone = field_str(schedule, "tz") };
	if (field_is(payload, "kind", "systemEvent"))
		imported.text = field_str(payload, "text");
	else if (field_is(payload, "kind", "agentTurn"))
		imported.text = field_str(payload, "message");
	else
		imported.obstacle = "its payload is not a text for the agent";

	if (field_is(schedule, "kind", "cron")) {
		imported.cron = field_str(schedule, "expr");
	} else if (field_is(schedule, "kind", "every")) {
		imported.every = milliseconds(schedule, "everyMs");
		imported.start = find_start(job, schedule, imported.every, import->now);
	} else if (field_is(schedule, "kind", "at")) {
		const char *at = field_str(schedule, "at");
		if (!at || !time_parse(at, NULL, &imported.at, NULL))
			imported.at = milliseconds(schedule, "atMs");
	}
	import_job(import, &imported);
}

/* A checklist with only headings and comments is how OpenClaw ships it: switched off. */
static void
add_heartbeat(Import *import, const char *workspace, const json_t *defaults)
{
	g_autofree char *path = g_build_filename(workspace, "HEARTBEAT.md", NULL);
	g_autofree char *text = import_read(import, path);
	if (!text || !g_regex_match_simple("^\\s*[^#\\s<`]", text, G_REGEX_MULTILINE, 0))
		return;
	const char *every = field_str(json_object_get(defaults, "heartbeat"), "every");
	GTimeSpan period = HEARTBEAT_PERIOD;
	bool readable = !every || duration_parse(every, &period, NULL);
	import_job(import,
	    &(ImportedJob){ .id = "HEARTBEAT.md",
	        .name = "heartbeat",
	        .text = text,
	        .disabled = !period,
	        .obstacle =
	            readable ? NULL : "its interval in openclaw.json cannot be read",
	        .every = period ?: HEARTBEAT_PERIOD });
}

static bool
add_workspace(Import *import, const char *workspace, GError **err)
{
	static const char *const rules[] = { "AGENTS.md", "SOUL.md", "IDENTITY.md" };
	static const char *const standing[] = { "USER.md", "MEMORY.md", "TOOLS.md" };
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		g_autofree char *path = g_build_filename(workspace, rules[i], NULL);
		if (!import_instructions(import, path, err))
			return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(standing); i++) {
		g_autofree char *path = g_build_filename(workspace, standing[i], NULL);
		import_standing_note(import, path);
	}
	g_autofree char *notes = g_build_filename(workspace, "memory", NULL);
	g_autofree char *skills = g_build_filename(workspace, "skills", NULL);
	import_daily_notes(import, notes);
	import_skills(import, skills);

	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, workspace);
	for (guint i = 0; i < names->len; i++)
		if (!text_is_among(names->pdata[i],
		        "AGENTS.md SOUL.md IDENTITY.md USER.md MEMORY.md TOOLS.md HEARTBEAT.md memory skills openclaw.json cron state"))
			addition_leave_out(import->addition, "%s, in the workspace",
			    (char *)names->pdata[i]);
	return true;
}

bool
import_openclaw(Import *import, GError **err)
{
	autoclose int dir = open(import->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!file_exists(dir, "openclaw.json") && !file_exists(dir, "workspace") &&
	    !file_exists(dir, DATABASE) &&
	    !(file_exists(dir, "AGENTS.md") && file_exists(dir, "SOUL.md")))
		return false;
	import->agent = "OpenClaw";
	g_autoptr(Yaml) config = read_config(import);
	const json_t *defaults = json_object_get(
	    json_object_get(config ? config->root : NULL, "agents"), "defaults");
	g_autofree char *workspace = find_workspace(import, defaults);
	g_autoptr(json_t) jobs = read_jobs(import, err);
	if (!jobs || !add_workspace(import, workspace, err))
		return false;

	g_autofree char *skills = g_build_filename(import->dir, "skills", NULL);
	import_skills(import, skills);
	for (size_t i = 0; i < json_array_size(jobs); i++)
		add_job(import, json_array_get(jobs, i));
	add_heartbeat(import, workspace, defaults);
	import_mention(import, left_behind);
	return true;
}
