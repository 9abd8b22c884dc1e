#include "daemon/tools/calls.h"

#include "base/file.h"
#include "base/layout.h"
#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"
#include "daemon/tools/access.h"
#include "daemon/tools/authorize.h"
#include "daemon/tools/catalog.h"
#include "daemon/tools/exec.h"
#include "daemon/tools/jobs.h"
#include "daemon/tools/more_tools.h"
#include "daemon/tools/output.h"
#include "daemon/tools/pages.h"
#include "daemon/tools/shell_exec.h"
#include "tools/launch.h"

#define MAX_PREVIEW (64 * KIB)

typedef struct Calls {
	Catalog *catalog;
	Executor *executor;
	json_t *offers; /* {name: {name, description, parameters}}, of every tool */
	guint version;  /* of the catalog, when offers was made */
} Calls;

/* Takes parameters. */
static void
add_offer(Calls *calls, const char *name, const char *description, json_t *parameters)
{
	json_object_set_new(calls->offers, name,
	    json_pack("{ss ss so}", "name", name, "description", description,
	        "parameters", parameters));
}

static json_t *
all_offers(const Desk *desk)
{
	Calls *calls = desk->calls;
	if (calls->version == catalog_version(calls->catalog))
		return calls->offers;
	calls->version = catalog_version(calls->catalog);
	json_object_clear(calls->offers);
	for (const Builtin *const *builtin = desk->builtins; *builtin; builtin++)
		if ((*builtin)->run || catalog_has_sandbox(calls->catalog))
			add_offer(calls, (*builtin)->name, (*builtin)->description,
			    json_loads((*builtin)->parameters, 0, NULL));
	const GPtrArray *tools = catalog_tools(calls->catalog);
	for (guint i = 0; i < tools->len; i++) {
		const Tool *tool = tools->pdata[i];
		add_offer(
		    calls, tool->name, tool->description, json_incref(tool->parameters));
	}
	return calls->offers;
}

static bool
is_granted(const ThreadSettings *settings, const char *name)
{
	const json_t *granted = settings->tools;
	return !json_is_array(granted) || strings_have(granted, name) ||
	    g_str_equal(name, "send") || g_str_equal(name, "silent");
}

json_t *
calls_offer(Desk *desk, const ThreadSettings *settings)
{
	json_t *offers = all_offers(desk), *granted = json_array(), *offer;
	const char *name;
	json_object_foreach(offers, name, offer)
		if (is_granted(settings, name))
			json_array_append(granted, offer);
	return granted;
}

json_t *
calls_prompt_offer(Desk *desk, const ThreadSettings *settings)
{
	g_autoptr(json_t) offers = calls_offer(desk, settings);
	return more_tools_offer(catalog_tools(desk->calls->catalog), offers);
}

guint
calls_version(Desk *desk)
{
	return catalog_version(desk->calls->catalog);
}

static bool
fail_absent(const Call *call, GError **err)
{
	const char *fault = catalog_fault(call->desk->calls->catalog, call->tool);
	if (fault)
		return fail(err, EX_CONFIG,
		    "The tool %s is off until the owner mends it: %s", call->tool, fault);

	g_autoptr(json_t) offers = calls_prompt_offer(call->desk, call->settings);
	g_autoptr(json_t) names = json_array();
	for (size_t i = 0; i < json_array_size(offers); i++)
		strings_add(names, field_str(json_array_get(offers, i), "name"));
	g_autofree char *list = strings_join(names, ", ");
	g_autofree char *name = text_line(call->tool, 80);
	return fail(err, EX_USAGE, "There is no tool named %s here. The tools are: %s.",
	    name, list);
}

bool
calls_check(const Call *call, GError **err)
{
	const json_t *offer = json_object_get(all_offers(call->desk), call->tool);
	if (!offer || !is_granted(call->settings, call->tool))
		return fail_absent(call, err);

	json_t *parameters = json_object_get(offer, "parameters");
	const Builtin *builtin = builtin_find(call->desk->builtins, call->tool);
	/* Every built-in refuses unknown arguments; saying so would cost each prompt. */
	g_autoptr(json_t) strict = builtin ? json_copy(parameters) : NULL;
	json_object_set_new(strict, "additionalProperties", json_false());
	g_autoptr(GError) wrong = NULL;
	if (schema_check(strict ?: parameters, call->args, "", &wrong))
		return !builtin || !builtin->check || builtin->check(call, err);
	g_autofree char *schema = json_to_text(parameters);
	g_autofree char *clipped = text_clip(schema, 2 * KIB, NULL);
	return fail(err, EX_DATAERR, "Bad arguments, so %s did not run: %s. It takes: %s",
	    call->tool, wrong->message, clipped);
}

/* The call's built-in tool, if its whole effect is in the store and needs no intent row.
 */
static const Builtin *
store_only_builtin(const Call *call)
{
	const Builtin *builtin = builtin_find(call->desk->builtins, call->tool);
	return builtin && builtin->run ? builtin : NULL;
}

static bool
cancels_job(const Call *call)
{
	return g_str_equal(call->tool, SHELL_TOOL) &&
	    !text_is_blank(field_str(call->args, "cancel"));
}

Tool *
calls_tool(const Call *call)
{
	if (g_str_equal(call->tool, SHELL_TOOL))
		return cancels_job(call) ? NULL : shell_tool(call->desk);
	Tool *tool = catalog_find(call->desk->calls->catalog, call->tool);
	return tool ? tool_ref(tool) : NULL;
}

/*
 * Arguments for the call's tool as the model meant them. A link's reference becomes its
 * URL, but not for the shell, which would take some of a URL's characters for syntax.
 */
static json_t *
as_meant(const Call *call, json_t *args)
{
	const json_t *offer = json_object_get(all_offers(call->desk), call->tool);
	g_autoptr(json_t) coerced =
	    schema_coerce(json_object_get(offer, "parameters"), args);
	return g_str_equal(call->tool, SHELL_TOOL)
	    ? g_steal_pointer(&coerced)
	    : pages_expand(call->desk, call->context, coerced);
}

/* Refuses the second of two identical calls in a step: they would share one key. */
static bool
check_not_duplicate(const Call *call, GError **err)
{
	const Tool *tool = catalog_find(call->desk->calls->catalog, call->tool);
	if (!tool || tool->risk == RISK_READ || !call->context)
		return true;
	const json_t *calls = json_object_get(call->context->reply, "calls");
	for (size_t i = 0; i < json_array_size(calls); i++) {
		g_autoptr(json_t) earlier =
		    indirect_call_resolve(json_array_get(calls, i));
		if (field_is(earlier, "id", call->id))
			break;
		g_autoptr(json_t) args = field_is(earlier, "name", call->tool)
		    ? as_meant(call, json_object_get(earlier, "args"))
		    : NULL;
		if (json_same(args, call->args))
			return fail(err, EX_USAGE,
			    "Not run: this step has made the same call already. To repeat it, call it in the next step.");
	}
	return true;
}

/* Drops null arguments, which models write for "absent". The transcript keeps them. */
static void
drop_nulls(Call *call)
{
	g_autoptr(json_t) given = call->args;
	call->args = json_object();
	const char *name;
	json_t *value;
	json_object_foreach(given, name, value)
		if (!json_is_null(value))
			json_object_set(call->args, name, value);
}

void
calls_submit(Call *call)
{
	if (g_str_equal(call->tool, MORE_TOOLS)) {
		g_autoptr(json_t) offers = calls_offer(call->desk, call->settings);
		more_tools_describe(call, offers);
		return;
	}
	if (builtin_find(call->desk->builtins, call->tool))
		drop_nulls(call);
	g_autoptr(json_t) written = call->args;
	call->args = as_meant(call, written);
	g_autoptr(GError) err = NULL;
	if (!store_only_builtin(call) && exec_has_intent(call))
		calls_execute(call);
	else if (calls_check(call, &err) && check_not_duplicate(call, &err))
		authorize_call(call);
	else
		call_fail(call, "%s", err->message);
}

void
calls_execute(Call *call)
{
	call->abandon = NULL;
	const Builtin *builtin = store_only_builtin(call);
	if (builtin) {
		call->ran = true;
		builtin->run(call);
		return;
	}
	if (cancels_job(call)) {
		jobs_cancel_call(call);
		return;
	}
	g_autoptr(Tool) tool = calls_tool(call);
	g_autoptr(GError) err = NULL;
	if (tool || exec_has_intent(call) || fail_absent(call, &err))
		exec_run(call->desk->calls->executor, call, tool);
	else
		call_fail(call, "%s", err->message);
}

void
calls_cancel(Call *call)
{
	Executor *executor = call->desk->calls->executor;
	/* Until its first try has an intent, a call in the executor only waits. */
	bool started = exec_has_intent(call);
	if (call->abandon && !(started && exec_is_running(executor, call)))
		call->abandon(call->work);
	if (started) {
		g_autoptr(Tool) tool = calls_tool(call);
		exec_cancel(executor, call, tool);
	} else {
		call_fail(
		    call, call->ran ? "It was cancelled." : "Not run: it was cancelled.");
	}
}

Assessment
calls_assess(const Call *call)
{
	const Builtin *builtin = builtin_find(call->desk->builtins, call->tool);
	if (builtin) {
		Assessment assessment = { .risk = builtin->risk };
		if (builtin->assess)
			builtin->assess(call, &assessment);
		return assessment;
	}
	const Tool *tool = catalog_find(call->desk->calls->catalog, call->tool);
	Assessment assessment = { .risk = tool ? tool->risk : RISK_OUTWARD };
	if (!tool || !tool->networked || !call->tainted)
		return assessment;
	/* A tool with links is a search, whose query others may come to see. */
	if (call->private && (!tool->allows_taint || tool->links))
		assessment.concern =
		    "this thread has read both private text and outside content, and the tool uses the network";
	else if (!tool->allows_taint)
		assessment.concern =
		    "this thread has read outside content, and the tool uses the network";
	assessment.network = assessment.concern != NULL;
	if (assessment.network && tool->risk == RISK_READ &&
	    !(call->private && tool->links))
		g_strlcpy(assessment.trust, tool->name, sizeof assessment.trust);
	return assessment;
}

static void
add_real(json_t *paths, const Desk *desk, const char *listed)
{
	g_autofree char *real = sandbox_resolve(desk->path, listed);
	if (real)
		strings_add(paths, real);
}

GStrv
calls_writable_paths(Desk *desk)
{
	g_autoptr(json_t) paths = json_array();
	add_real(paths, desk, MEMORY_DIR);
	add_real(paths, desk, "timers");
	const GPtrArray *tools = catalog_tools(desk->calls->catalog);
	for (guint i = 0; i < tools->len; i++)
		for (char **path = ((const Tool *)tools->pdata[i])->write; *path; path++)
			add_real(paths, desk, *path);
	return strings_to_vector(paths);
}

typedef struct {
	Call *call;
	Child *child;
	Previewed *previewed;
	void *data;
	bool offline;
	PrivateUse *files;
} Preview;

static void
preview_abandon(void *data)
{
	g_autofree Preview *preview = data;
	spawn_cancel(preview->child);
	private_use_free(preview->files);
}

/* A preview over MAX_PREVIEW fails, since an approval is bound to all of its text. */
static void
on_previewed(const SpawnResult *result, void *data)
{
	g_autofree Preview *preview = data;
	Call *call = preview->call;
	call->abandon = NULL;
	call->private |= private_use_update(preview->files);
	private_use_free(preview->files);
	g_autofree char *error = spawn_explain(result, call->desk->secrets);
	g_autofree char *text = error ? NULL : output_text(call->desk, result, false);
	if (error && preview->offline)
		preview->previewed(call,
		    "There is none. It needs the network, which private text may not reach before you approve.",
		    NULL, preview->data);
	else
		preview->previewed(call, error || text ? text : "", error, preview->data);
}

void
calls_preview(Call *call, Previewed *previewed, void *data)
{
	Desk *desk = call->desk;
	const Builtin *builtin = builtin_find(call->desk->builtins, call->tool);
	Tool *tool = catalog_find(desk->calls->catalog, call->tool);
	g_autoptr(GError) err = NULL;
	g_autofree char *text =
	    builtin && builtin->preview ? builtin->preview(call, &err) : NULL;
	g_autofree Preview *preview = g_new(Preview, 1);
	/* Nobody has approved a preview, so it must not take private text to its hosts.
	 */
	bool offline =
	    tool && tool->hosts->len && call->private && calls_assess(call).network;
	*preview = (Preview){ call, NULL, previewed, data, offline, NULL };
	if (tool && tool_has(tool, "preview")) {
		preview->files = access_private_use(call, tool, "preview");
		private_use_begin(preview->files, NULL);
		preview->child = tool_launch(tool, desk->secrets, desk->http,
		    &(Launch){ "preview", call->args, call->key, on_previewed, preview,
		        MAX_PREVIEW,
		        { .folder = call->folder,
		            .read_only = true,
		            .private = call->private,
		            .hidden = private_use_hidden(preview->files) },
		        offline, desk->config },
		    &err);
	}
	if (!preview->child) {
		g_clear_pointer(&preview->files, private_use_free);
		previewed(call, text, err ? err->message : NULL, data);
		return;
	}
	call->abandon = preview_abandon;
	call->work = g_steal_pointer(&preview);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->calls = g_new(Calls, 1);
	*desk->calls = (Calls){ catalog_new(desk), executor_new(), json_object(), 0 };
	return true;
}

static void
resume(Desk *desk)
{
	catalog_report_faults(desk->calls->catalog);
}

static void
stop(Desk *desk)
{
	g_autofree Calls *calls = g_steal_pointer(&desk->calls);
	catalog_free(calls->catalog);
	executor_free(calls->executor);
	json_decref(calls->offers);
}

const Part calls_part = {
	.check = shell_check, .start = start, .resume = resume, .stop = stop
};
