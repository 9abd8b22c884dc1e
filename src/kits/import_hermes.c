/*
 * import_hermes.c - where Hermes keeps things, and what its jobs mean.
 */
#include "kits/import.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"

static const char *const left_behind[][2] = {
	{ ".env",
	    "credentials are never imported; set them with 'nightdesk secret set'" },
	{ "auth.json", "credentials are never imported" },
	{ "state.db", "past conversations" },
	{ "sessions", "past conversations" },
	{ "hooks", "hooks are programs for Hermes" },
	{ "plugins", "plugins are programs for Hermes" },
	{ "scripts", "make tools of them; see nightdesk-tools(5)" },
	{ "profiles", "import each profile's folder into a desk of its own" },
	{ 0 },
};

static char *
path_of(const Import *import, const char *entry)
{
	return g_build_filename(import->dir, entry, NULL);
}

static Time
time_of(const json_t *object, const char *key, GTimeZone *zone)
{
	Time time = 0;
	const char *text = field_str(object, key);
	return text && time_parse(text, zone, &time, NULL) ? time : 0;
}

static const char *
find_obstacle(const json_t *job)
{
	const json_t *schedule = json_object_get(job, "schedule");
	if (!text_is_blank(field_str(job, "script")))
		return "it runs a script; make a tool of that, or a timer's when:";
	if (field_is(job, "state", "completed"))
		return "it has run for the last time";
	if (!field_is(schedule, "kind", "once") &&
	    field_int(json_object_get(job, "repeat"), "times") > 0)
		return "it runs a set number of times, which a timer cannot";
	return NULL;
}

static void
add_job(Import *import, const json_t *job, const char *zone)
{
	static const char *const lost[] = { "context_from", "workdir", "model",
		"enabled_toolsets" };
	const json_t *schedule = json_object_get(job, "schedule");
	/* Hermes reads a time without an offset as the machine's. */
	g_autoptr(GTimeZone) local = zone_local();
	g_autofree char *skills = strings_join(json_object_get(job, "skills"), ", ");
	g_autofree char *text = g_strconcat(field_str(job, "prompt") ?: "",
	    *skills ? "\n\nFollow these skills: " : "", skills, NULL);
	ImportedJob imported = { .id = field_str(job, "id"),
		.name = field_str(job, "name"),
		.text = text,
		.disabled = json_is_false(json_object_get(job, "enabled")) ||
		    field_is(job, "state", "paused"),
		.seconds_field = 5,
		.zone = zone,
		.obstacle = find_obstacle(job) };
	if (field_is(schedule, "kind", "cron")) {
		imported.cron = field_str(schedule, "expr");
	} else if (field_is(schedule, "kind", "interval")) {
		imported.every =
		    (GTimeSpan)(CLAMP(field_num(schedule, "minutes"), 0, 1e8) *
		        G_TIME_SPAN_MINUTE);
		imported.start = time_of(job, "next_run_at", local)
		    ?: time_of(job, "last_run_at", local);
	} else if (field_is(schedule, "kind", "once")) {
		imported.at = time_of(schedule, "run_at", local);
	}
	import_job(import, &imported);
	for (size_t i = 0; i < G_N_ELEMENTS(lost); i++)
		if (field_str(job, lost[i]) ||
		    json_array_size(json_object_get(job, lost[i])))
			addition_leave_out(import->addition,
			    "the setting %s of the job '%s'", lost[i],
			    imported.name ?: "");
}

static Yaml *
read_config(const Import *import, GError **err)
{
	g_autofree char *path = path_of(import, "config.yaml");
	g_autofree char *text = file_exists(AT_FDCWD, path)
	    ? file_read_text(AT_FDCWD, path, MIB, err)
	    : g_strdup("");
	return text ? yaml_parse(text, path, 1, err) : NULL;
}

static bool
is_hermes(const Import *import)
{
	autoclose int dir = open(import->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return file_exists(dir, "memories") ||
	    (file_exists(dir, "config.yaml") &&
	        (file_exists(dir, "SOUL.md") || file_exists(dir, "cron") ||
	            file_exists(dir, "skills")));
}

bool
import_hermes(Import *import, GError **err)
{
	if (!is_hermes(import))
		return false;
	import->agent = "Hermes";
	g_autoptr(Yaml) config = read_config(import, err);
	g_autofree char *jobs_path = path_of(import, "cron/jobs.json");
	g_autoptr(json_t) jobs = config ? import_read_jobs(jobs_path, err) : NULL;
	g_autofree char *soul = path_of(import, "SOUL.md");
	if (!jobs || !import_instructions(import, soul, err))
		return false;

	g_autofree char *user = path_of(import, "memories/USER.md");
	g_autofree char *memory = path_of(import, "memories/MEMORY.md");
	g_autofree char *skills = path_of(import, "skills");
	import_standing_note(import, user);
	import_standing_note(import, memory);
	import_skills(import, skills);
	for (size_t i = 0; i < json_array_size(jobs); i++)
		add_job(
		    import, json_array_get(jobs, i), field_str(config->root, "timezone"));

	const char *name;
	json_t *server;
	json_object_foreach(json_object_get(config->root, "mcp_servers"), name, server)
		addition_leave_out(import->addition,
		    "the MCP server %s: add it with 'nightdesk mcp add'", name);
	if (json_object_size(config->root))
		addition_leave_out(
		    import->addition, "config.yaml: models, chats and other settings");
	import_mention(import, left_behind);
	return true;
}
