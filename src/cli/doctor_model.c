/*
 * doctor_model.c - one round trip to each model, with the desk's own tools.
 *
 * The model is asked to call search. The call is not run, but given a made-up result.
 */
#include <string.h>

#include "base/prices.h"
#include "cli/doctor.h"
#include "cli/price_warnings.h"
#include "daemon/builtins/builtins.h"
#include "daemon/tools/catalog.h"
#include "daemon/tools/more_tools.h"
#include "model/discover.h"

#define PROBE_TOKENS 4096
#define PROBE_SYSTEM "This is a test of the connection, and of your tools."
#define PROBE_INPUT "Use the search tool to search for: doctor"
#define PROBE_RESULT "Nothing was found, which is right. Now say ok."

typedef struct {
	Doctor *doctor;
	Model *model;
	Http *http;
	GStrv headers;
	json_t *tools, *turns;

	/* The last request's outcome. */
	bool over, again;
	ModelStatus status;
	json_t *reply;
	char *error, *tool;
} RoundTrip;

/* As the daemon offers them. A tool that does not load is check_tools()'s to report. */
static json_t *
desk_tools(const Cli *cli)
{
	g_autoptr(json_t) tools = json_array();
	g_autoptr(GPtrArray) loaded =
	    g_ptr_array_new_with_free_func((GDestroyNotify)tool_unref);
	for (const Builtin *const *builtin = builtins; *builtin; builtin++)
		json_array_append_new(tools,
		    json_pack("{ss ss so}", "name", (*builtin)->name, "description",
		        (*builtin)->description, "parameters",
		        json_loads((*builtin)->parameters, 0, NULL)));
	g_autoptr(GPtrArray) names = tool_names(cli->root);
	for (guint i = 0; i < names->len; i++) {
		Tool *tool = catalog_load(cli->path, builtins, names->pdata[i], NULL);
		if (!tool)
			continue;
		g_ptr_array_add(loaded, tool);
		json_array_append_new(tools,
		    json_pack("{ss ss sO}", "name", tool->name, "description",
		        tool->description, "parameters", tool->parameters));
	}
	return more_tools_offer(loaded, tools);
}

static void
forget_outcome(RoundTrip *trip)
{
	g_clear_pointer(&trip->reply, json_decref);
	g_clear_pointer(&trip->error, g_free);
	g_clear_pointer(&trip->tool, g_free);
}

static void
on_answer(const ModelResult *result, void *data)
{
	RoundTrip *trip = data;
	forget_outcome(trip);
	trip->over = true;
	trip->again = model_adapt(trip->model, result);
	trip->status = result->status;
	trip->reply = json_incref(result->reply);
	trip->error = g_strdup(result->error);
	trip->tool = g_strdup(result->tool);
}

/* Asks with the first count tools. */
static void
ask(RoundTrip *trip, size_t count)
{
	g_autoptr(json_t) tools = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append(tools, json_array_get(trip->tools, i));
	g_autoptr(Prompt) prompt = prompt_new(PROBE_SYSTEM, tools);
	do {
		g_autoptr(GBytes) body =
		    model_request(trip->model, prompt, trip->turns, -1);
		trip->over = false;
		model_call(trip->http, trip->model, trip->headers, body, on_answer, trip);
		while (!trip->over)
			g_main_context_iteration(NULL, TRUE);
	} while (trip->again);
}

/* The place of the tool that was refused; by bisection, if the error does not name it. */
static size_t
find_refused(RoundTrip *trip, size_t count)
{
	for (size_t i = 0; trip->tool && i < count; i++)
		if (field_is(json_array_get(trip->tools, i), "name", trip->tool))
			return i;
	size_t good = 0;
	while (count - good > 1) {
		size_t middle = (good + count) / 2;
		ask(trip, middle);
		*(trip->status == MODEL_BAD_TOOL ? &count : &good) = middle;
	}
	return good;
}

/* Asks with all tools, but for those that are refused, which it reports. */
static void
ask_with_tools(RoundTrip *trip)
{
	for (;;) {
		size_t count = json_array_size(trip->tools);
		ask(trip, count);
		if (trip->status != MODEL_BAD_TOOL || !count)
			return;
		g_autofree char *error = g_strdup(trip->error);
		size_t place = find_refused(trip, count);
		found_fault(trip->doctor, EX_CONFIG, "%s refuses the tool %s: %s",
		    trip->model->name,
		    field_str(json_array_get(trip->tools, place), "name"), error);
		remedy(trip->doctor,
		    "simplify its parameters, or remove it; the other tools work meanwhile");
		json_array_remove(trip->tools, place);
	}
}

/* Adds the reply and its results. If it made no call, one is made up, to try the rest. */
static bool
add_step(RoundTrip *trip)
{
	bool called = json_array_size(json_object_get(trip->reply, "calls"));
	g_autoptr(json_t) reply = called
	    ? json_incref(trip->reply)
	    : json_pack("{ss ss s[{ss ss s{ss}}]}", "type", "reply", "text", "", "calls",
	          "id", "doctor001", "name", "search", "args", "query", "doctor");
	json_array_append(trip->turns, reply);
	size_t i;
	json_t *call;
	json_array_foreach(json_object_get(reply, "calls"), i, call)
		json_array_append_new(trip->turns,
		    json_pack("{ss ss ss}", "type", "result", "id", field_str(call, "id"),
		        "text", PROBE_RESULT));
	return called;
}

static const char *
remedy_for(ModelStatus status)
{
	switch (status) {
	case MODEL_UNAVAILABLE:
		return "start its server, or check its url and the network; events wait meanwhile";
	case MODEL_LOCKED_OUT:
	case MODEL_FORBIDDEN:
		return "check its key, account, name and url; then 'nightdesk retry --all'";
	case MODEL_CUT_OFF:
		return "raise its max_tokens and its window, or lower its effort";
	case MODEL_TOO_LONG:
		return "the tools alone fill its window: " WINDOW_REMEDY;
	default:
		return "check its api and url, and that it can call tools; see nightdesk-models(7)";
	}
}

static void
report_trip(const RoundTrip *trip, bool called)
{
	const Model *model = trip->model;
	if (trip->status != MODEL_OK) {
		found_fault(trip->doctor, EX_UNAVAILABLE, "%s at %s: %s", model->name,
		    model->url, trip->error);
		remedy(trip->doctor, "%s", remedy_for(trip->status));
	} else if (!called) {
		found_warning(trip->doctor,
		    "%s answers at %s, but called no tool when told to", model->name,
		    model->url);
		remedy(trip->doctor,
		    "choose a model that calls tools well, on a server that parses its calls");
	} else {
		found_well(trip->doctor, "%s at %s called a tool, and took its result",
		    model->name, model->url);
	}
}

/* Whether the server answered at all. */
static bool
make_round_trip(Doctor *doctor, Model *model, GStrv headers)
{
	g_autoptr(Http) http = http_new();
	g_autoptr(json_t) tools = desk_tools(doctor->cli);
	g_autoptr(json_t) turns =
	    json_pack("[{ss ss}]", "type", "input", "text", PROBE_INPUT);
	model->max_tokens = MIN(model->max_tokens, PROBE_TOKENS);
	RoundTrip trip = { doctor, model, http, headers, tools, .turns = turns };
	ask_with_tools(&trip);
	bool called = false;
	if (trip.status == MODEL_OK) {
		called = add_step(&trip);
		ask_with_tools(&trip);
	}
	report_trip(&trip, called);
	forget_outcome(&trip);
	return trip.status != MODEL_UNAVAILABLE;
}

static void
check_window(Doctor *doctor, const char *name, gint64 assumed, gint64 served)
{
	gint64 window = served ? MIN(served, assumed) : assumed;
	if (served && served < assumed) {
		found_fault(doctor, EX_CONFIG,
		    "%s runs with a window of %" G_GINT64_FORMAT
		    " tokens, but the desk takes it for %" G_GINT64_FORMAT,
		    name, served, assumed);
		remedy(
		    doctor, "set window: %" G_GINT64_FORMAT " under the model", served);
	}
	if (window >= SMALL_WINDOW)
		return;
	found_warning(
	    doctor, "%s has a window of only %" G_GINT64_FORMAT " tokens", name, window);
	if (served >= SMALL_WINDOW)
		remedy(doctor,
		    "its server has more: set window: %" G_GINT64_FORMAT
		    " under the model",
		    served);
	else
		remedy(doctor, WINDOW_REMEDY);
}

static void
check_model(Doctor *doctor, json_t *options)
{
	g_autoptr(Model) model = model_new(options, doctor->cli->root);
	g_autoptr(GError) err = NULL;
	g_auto(GStrv) headers = model_headers(model, doctor->secrets, &err);
	if (!headers) {
		g_prefix_error(&err, "%s: ", model->name);
		found_error(doctor, EX_CONFIG, err, "set it");
		return;
	}
	gint64 assumed = model->window, served = 0;
	if (doctor->offline)
		found_well(doctor, "%s at %s was not asked", model->name, model->url);
	else if (make_round_trip(doctor, model, headers))
		served = model_served_window(model, doctor->secrets);
	check_window(doctor, model->name, assumed, served);
}

static void
check_prices(Doctor *doctor)
{
	g_autoptr(GError) err = NULL;
	if (!prices_check(doctor->cli->root, &err))
		found_error(
		    doctor, EX_CONFIG, err, "it is passed over until it is mended");
	g_autoptr(json_t) warnings = cli_price_warnings(doctor->cli, doctor->config);
	for (size_t i = 0; i < json_array_size(warnings); i++) {
		const char *warning = json_string_value(json_array_get(warnings, i));
		const char *advice = g_strrstr(warning, "; ");
		found_warning(doctor, "%.*s", (int)(advice - warning), warning);
		remedy(doctor, "%s", advice + strlen("; "));
	}
}

void
check_models(Doctor *doctor)
{
	check_model(doctor, config_get(doctor->config, "model"));
	const char *name;
	json_t *options;
	json_object_foreach(config_get(doctor->config, "models"), name, options)
		check_model(doctor, options);
	check_prices(doctor);
	needs_secret(doctor, "embeddings",
	    field_str(config_get(doctor->config, "embeddings"), "key"));
}
