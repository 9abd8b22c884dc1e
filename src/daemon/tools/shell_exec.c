#include "daemon/tools/shell_exec.h"

#include "base/file.h"
#include "daemon/tools/call.h"
#include "tools/hosts.h"
#include "tools/project.h"
#include "tools/proxy.h"

#define DEFAULT_JOBS 4
#define DEFAULT_JOB_TIME (8 * G_TIME_SPAN_HOUR)
#define DEFAULT_JOB_DISK_MB 4096

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"read": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1}},
		"write": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1}},
		"hosts": {"type": "object", "additionalProperties": {
			"type": "object", "additionalProperties": false, "properties": {"ca": {"type": "string"}}
		}},
		"jobs": {"type": "object", "additionalProperties": false, "properties": {
			"max": {"type": "integer", "minimum": 0, "maximum": 100},
			"timeout": {"type": "string", "format": "x-duration"},
			"disk_mb": {"type": "integer", "minimum": 1, "maximum": 100000000}
		}},
		"memory_mb": {"type": "integer", "minimum": 1, "maximum": 100000000},
		"timeout": {"type": "string", "format": "x-duration"}
	}
});
/* clang-format on */

bool
shell_check(Config *config, GError **err)
{
	/* This check is only for its side effect: it puts the key hosts in lower case. */
	yaml_check(config->yaml, "sandbox",
	    JSON_TEXT({ "properties" : { "hosts" : {} } }), NULL);
	hosts_normalise(config_get(config, "sandbox"));
	if (!yaml_check(config->yaml, "sandbox", schema, err))
		return false;
	g_autoptr(GPtrArray) hosts =
	    hosts_parse(json_object_get(config_get(config, "sandbox"), "hosts"), err);
	if (hosts)
		return true;
	g_prefix_error(err, "sandbox.");
	return yaml_blame(config->yaml, err);
}

static json_t *
listed_hosts(const Desk *desk)
{
	return json_object_get(config_get(desk->config, "sandbox"), "hosts");
}

bool
shell_is_networked(const json_t *args)
{
	return field_bool(args, "network");
}

bool
shell_check_network(const Desk *desk, const json_t *args, GError **err)
{
	return !shell_is_networked(args) || json_object_size(listed_hosts(desk)) ||
	    fail(err, EX_CONFIG,
	        "The shell has no network: the owner has listed no sandbox.hosts in " CONFIG_FILE
	        ".");
}

/* The shell has no folder in tools/, so a ca: is relative to the desk. */
static SpawnProxy
proxy_for(const Desk *desk)
{
	g_autoptr(Tool) tool = shell_tool(desk);
	g_free(tool->dir);
	tool->dir = g_strdup(tool->desk);
	g_ptr_array_unref(tool->hosts);
	tool->hosts = hosts_parse(listed_hosts(desk), NULL);
	return proxy_new(tool, desk->secrets, desk->http);
}

static GStrv
listed(const Desk *desk, const char *key)
{
	return strings_to_vector(
	    json_object_get(config_get(desk->config, "sandbox"), key));
}

GStrv
shell_projects(const Desk *desk, GError **err)
{
	return project_paths(desk->path,
	    json_object_get(config_get(desk->config, "sandbox"), "write"), err);
}

JobLimits
shell_job_limits(const Desk *desk)
{
	const json_t *jobs = json_object_get(config_get(desk->config, "sandbox"), "jobs");
	return (JobLimits){
		.count =
		    json_object_get(jobs, "max") ? field_int(jobs, "max") : DEFAULT_JOBS,
		.time = MAX(duration_or(field_str(jobs, "timeout"), DEFAULT_JOB_TIME),
		    G_TIME_SPAN_MILLISECOND),
		.disk = (field_int(jobs, "disk_mb") ?: DEFAULT_JOB_DISK_MB) * MIB,
	};
}

/* A project is listed for reading too, which holds where it is not listed for writing. */
static GStrv
readable(const Desk *desk, const ShellCommand *command)
{
	if (command->work.access == WORK_FOLDER)
		return NULL;
	g_auto(GStrv) read = listed(desk, "read");
	g_auto(GStrv) projects = listed(desk, "write");
	g_auto(GStrv) valid = shell_projects(desk, NULL);
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	g_strv_builder_addv(paths, (const char **)read);
	for (char **project = projects; valid && *project; project++) {
		g_autofree char *real = sandbox_resolve(desk->path, *project);
		const char *const *hidden = command->work.hidden;
		if (real && g_strv_contains((const char *const *)valid, real) &&
		    !(hidden && g_strv_contains(hidden, real)))
			g_strv_builder_add(paths, *project);
	}
	return g_strv_builder_end(paths);
}

Child *
shell_run(Desk *desk, const ShellCommand *command)
{
	g_auto(GStrv) read = readable(desk, command);
	g_auto(GStrv) write =
	    strings_to_vector(json_object_get(command->mounts, "write"));
	g_auto(GStrv) pinned =
	    strings_to_vector(json_object_get(command->mounts, "pinned"));
	g_auto(GStrv) guarded =
	    strings_to_vector(json_object_get(command->mounts, "read_only"));
	gint64 megabytes = field_int(config_get(desk->config, "sandbox"), "memory_mb");
	g_autoptr(GBytes) input =
	    command->input ? bytes_take_text(g_strdup(command->input)) : NULL;
	const char *const plain[] = { "/bin/sh", "-c", "--", command->command, NULL };
	const char *const redirected[] = { "/bin/sh", "-c",
		"exec >>\"$1\" 2>&1 && exec /bin/sh -c -- \"$2\"", "sh", command->output,
		command->command, NULL };
	return spawn_start(&(SpawnRequest){
	    .argv = command->output ? redirected : plain,
	    .sandbox = { .desk = desk->path,
	        .work = command->work,
	        .read = (const char *const *)read,
	        .write = (const char *const *)write,
	        .pinned = (const char *const *)pinned,
	        .guarded = (const char *const *)guarded,
	        .hidden_skills = command->hidden_skills,
	        .memory = megabytes ? megabytes * MIB : SANDBOX_MEMORY },
	    .input = input,
	    .proxy = command->network ? proxy_for(desk) : (SpawnProxy){ 0 },
	    .timeout = command->timeout,
	    .done = command->done,
	    .data = command->data,
	});
}

bool
shell_is_background(const json_t *args)
{
	return field_bool(args, "background");
}

WorkAccess
shell_access(const json_t *args)
{
	return field_bool(args, "shared") ? WORK_SHARED : WORK_FOLDER;
}

static GTimeSpan
time_limit(const Desk *desk)
{
	const char *timeout = field_str(config_get(desk->config, "sandbox"), "timeout");
	return MAX(duration_or(timeout, 2 * G_TIME_SPAN_MINUTE), G_TIME_SPAN_MILLISECOND);
}

Tool *
shell_tool(const Desk *desk)
{
	Tool *tool = tool_parse(desk->path, SHELL_TOOL, "", NULL);
	tool->timeout = time_limit(desk);
	g_strfreev(tool->read);
	tool->read = listed(desk, "read");
	return tool;
}

char *
shell_describe(const Desk *desk, const char *work)
{
	g_autofree char *limit = duration_format(time_limit(desk));
	GString *text = g_string_new(NULL);
	g_string_printf(text, "shell stops after %s; shared reads %s", limit, work);
	g_auto(GStrv) read = listed(desk, "read");
	for (char **each = read; *each; each++) {
		g_autofree char *path = sandbox_expand(desk->path, *each);
		g_string_append_printf(text, ", %s", path);
	}
	g_auto(GStrv) projects = shell_projects(desk, NULL);
	g_autofree char *list = projects ? g_strjoinv(", ", projects) : NULL;
	if (list && *list)
		g_string_append_printf(
		    text, "; shared and memory write the projects %s", list);
	g_autofree const char **hosts = json_keys(listed_hosts(desk));
	for (size_t i = 0; hosts[i]; i++)
		g_string_append_printf(
		    text, "%s %s", i ? "," : "; network reaches", hosts[i]);
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

bool
shell_is(const Tool *tool)
{
	return g_str_equal(tool->name, SHELL_TOOL);
}
