/*
 * nightdesk tool - list the desk's tools, or try one as a model's call would run it.
 *
 * Whoever types this is the owner, so there is no gate, and no record.
 */
#include <stdio.h>
#include <string.h>

#include "base/id.h"
#include "base/layout.h"
#include "base/schema.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/mcp.h"
#include "cli/ticker.h"
#include "daemon/builtins/builtins.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/catalog.h"
#include "daemon/tools/shell_exec.h"
#include "tools/credentials.h"
#include "tools/launch.h"
#include "tools/project.h"

/* In work/threads/. No thread's folder starts with a dot. */
#define TRIAL_FOLDER ".trial"

typedef struct {
	Cli *cli;
	const char *name;
	Secrets *secrets;
	Ticker *ticker;
	bool done;
} ToolRun;

static json_t *
describe_fault(const char *name, const GError *err)
{
	g_autofree char *plain = text_plain(name);
	g_autofree char *error = text_plain(err->message);
	return json_pack("{ss ss}", "name", plain, "error", error);
}

static json_t *
describe(const Cli *cli, const char *name)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(Tool) tool = catalog_load(cli->path, builtins, name, &err);
	if (!tool || (tool_needs_sandbox(tool) && !sandbox_is_available(&err)))
		return describe_fault(name, err);
	return json_pack("{ss so ss sO sb sb sb}", "name", name, "risk",
	    json_sprintf("L%d", tool->risk), "description", tool->description,
	    "parameters", tool->parameters, "idempotent", tool->idempotent, "sandboxed",
	    !tool->unconfined, "networked", tool->networked);
}

static bool
list(const Cli *cli, bool as_json)
{
	g_autoptr(GPtrArray) names = tool_names(cli->root);
	g_autoptr(json_t) tools = json_array();
	g_autoptr(json_t) rows = json_array();
	for (guint i = 0; i < names->len; i++) {
		json_t *tool = describe(cli, names->pdata[i]);
		json_array_append_new(tools, tool);
		const char *error = field_str(tool, "error");
		g_autofree char *about = error
		    ? g_strdup(error)
		    : text_line(field_str(tool, "description"), 70);
		json_array_append_new(rows,
		    json_pack("[sss]", field_str(tool, "name"),
		        error ? "off" : field_str(tool, "risk"), about));
	}
	if (as_json)
		cli_print_json(tools);
	else if (names->len)
		cli_print_columns(
		    (const char *[]){ "TOOL", "RISK", "DESCRIPTION", NULL }, rows);
	else
		report("no tools yet; nightdesk-tools(5) tells how to write one");
	return true;
}

static void
print_redacted(const Secrets *secrets, const GString *bytes, FILE *out)
{
	g_autoptr(GBytes) redacted = credentials_redact(secrets, bytes);
	fwrite(g_bytes_get_data(redacted, NULL), 1, g_bytes_get_size(redacted), out);
	fflush(out);
}

static void
on_done(const SpawnResult *result, void *data)
{
	ToolRun *run = data;
	ticker_end(run->ticker);
	print_redacted(run->secrets, result->out, stdout);
	print_redacted(run->secrets, result->err, stderr);
	if (result->error)
		report("%s %s", run->name, result->error);
	run->cli->status = result->end == SPAWN_EXITED ? result->status : EX_UNAVAILABLE;
	run->done = true;
}

static bool
await(ToolRun *run)
{
	run->ticker = ticker_begin("running");
	while (!run->done)
		g_main_context_iteration(NULL, TRUE);
	return true;
}

static bool
check_arguments(const json_t *parameters, const json_t *args, GError **err)
{
	g_autoptr(GError) problem = NULL;
	if (schema_check(parameters, args, "arguments", &problem))
		return true;
	g_autofree char *schema = json_to_text(parameters);
	return fail(err, error_status(problem), "%s; give a JSON object that fits\n%s",
	    problem->message, schema);
}

static bool
guard_projects(const Desk *desk, json_t *guards, json_t *mounts, GError **err)
{
	g_auto(GStrv) projects = shell_projects(desk, err);
	for (char **project = projects; project && *project; project++) {
		json_t *guard = project_scan(*project, err);
		if (!guard) {
			g_prefix_error(err, "%s: ", *project);
			return false;
		}
		json_object_set_new(guards, *project, guard);
		project_add_mounts(mounts, *project, guard);
	}
	return projects != NULL;
}

static bool
try_shell(ToolRun *run, const json_t *args, GError **err)
{
	g_autoptr(json_t) parameters = json_loads(shell_builtin.parameters, 0, NULL);
	json_object_set_new(parameters, "required", json_pack("[s]", "command"));
	g_autoptr(Config) config = config_load(run->cli->root, err);
	if (!config || !shell_check(config, err) ||
	    !check_arguments(parameters, args, err))
		return false;
	g_autoptr(Http) http = http_new();
	Desk desk = { .path = run->cli->path,
		.config = config,
		.secrets = run->secrets,
		.http = http };
	if (!shell_check_network(&desk, args, err))
		return false;
	g_autoptr(Tool) tool = shell_tool(&desk);
	g_autoptr(json_t) guards = json_object(), mounts = json_object(),
	                  disabled = json_array();
	if (shell_access(args) == WORK_SHARED &&
	    !guard_projects(&desk, guards, mounts, err))
		return false;
	shell_run(&desk,
	    &(ShellCommand){ .command = field_str(args, "command"),
	        .work = { shell_access(args), .folder = TRIAL_FOLDER },
	        .mounts = mounts,
	        .network = shell_is_networked(args),
	        .timeout = shell_is_background(args) ? shell_job_limits(&desk).time
	                                             : tool->timeout,
	        .done = on_done,
	        .data = run });
	await(run);
	const char *project;
	json_t *guard;
	json_object_foreach(guards, project, guard)
		project_sweep(project, guard, disabled);
	g_autofree char *list = strings_join(disabled, ", "), *names = text_plain(list);
	if (*names)
		report("these could run as you, so their names now end in .disabled: %s",
		    names);
	return true;
}

static bool
try_tool(ToolRun *run, Secrets *secrets, Launch *launch, GError **err)
{
	const Cli *cli = run->cli;
	if (builtin_find(builtins, run->name))
		return fail(err, EX_USAGE, "%s is built in, and runs only in a thread",
		    run->name);
	g_autoptr(GPtrArray) names = tool_names(cli->root);
	if (!g_ptr_array_find_with_equal_func(names, run->name, g_str_equal, NULL))
		return fail(err, EX_NOINPUT, "no tool '%s'; 'nightdesk tool' lists them",
		    run->name);

	g_autoptr(Tool) tool = tool_load(cli->path, run->name, err);
	if (!tool)
		return false;
	g_autofree char *unchecked = schema_unchecked(tool->parameters);
	if (unchecked)
		report("not all of its parameters are checked: %s", unchecked);
	g_autoptr(json_t) args = schema_coerce(tool->parameters, (json_t *)launch->args);
	Launch coerced = *launch;
	coerced.args = args;
	g_autoptr(Config) config = config_load(cli->root, NULL);
	coerced.config = config;
	if (!check_arguments(tool->parameters, args, err))
		return false;
	if (tool->mcp && g_str_equal(launch->program, "run"))
		return cli_try_mcp(run->cli, tool, args, err);
	if (!tool_has(tool, launch->program))
		return fail(err, EX_NOINPUT, "%s has no %s", tool->name, launch->program);
	g_autoptr(Http) http = http_new();
	return tool_launch(tool, secrets, http, &coerced, err) && await(run);
}

bool
cmd_tool(Cli *cli, GError **err)
{
	gboolean as_json = FALSE, preview = FALSE, check = FALSE;
	g_autofree char *key = NULL;
	const GOptionEntry options[] = {
		CLI_JSON_OPTION(&as_json),
		{ "preview", 0, 0, G_OPTION_ARG_NONE, &preview, "Run its preview instead",
		    NULL },
		{ "check", 0, 0, G_OPTION_ARG_NONE, &check, "Run its check instead",
		    NULL },
		{ "key", 0, 0, G_OPTION_ARG_STRING, &key,
		    "$NIGHTDESK_KEY; else a random one", "KEY" },
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 2, err))
		return false;
	if (!cli->argc)
		return list(cli, as_json);

	const char *text = cli->argc > 1 ? cli->argv[1] : "{}";
	g_autoptr(json_t) args = json_from_exact(text, strlen(text), err);
	if (!args) {
		g_prefix_error(
		    err, "the arguments are not JSON, as in '{\"text\": \"hi\"}': ");
		return false;
	}
	if (!layout_make_dirs(cli->root, err))
		return false;
	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	ToolRun run = { .cli = cli, .name = cli->argv[0], .secrets = secrets };
	if (g_str_equal(run.name, shell_builtin.name) && !preview && !check)
		return try_shell(&run, args, err);

	key = key ? key : id_random(32);
	const char *program = preview ? "preview" : check ? "check" : "run";
	return try_tool(&run, secrets,
	    &(Launch){ program, args, key, on_done, &run, .work.folder = TRIAL_FOLDER },
	    err);
}
