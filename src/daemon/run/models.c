#include "daemon/run/models.h"

#include "base/prices.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/live.h"
#include "daemon/run/lockouts.h"
#include "daemon/run/refused_tools.h"
#include "model/configured.h"
#include "state/lockout_row.h"

typedef struct Models {
	GHashTable *by_name;   /* the main one is "" */
	GHashTable *queries;   /* under way */
	json_t *suspects;      /* by model: what lockouts_end() gave */
	json_t *raised_tokens; /* by raised_key(): the next max_tokens, after a cut-off */
} Models;

struct ModelQuery {
	Desk *desk;
	char *thread; /* or NULL */
	ThreadSettings *settings;
	json_t *turns;
	Prompt *prompt;
	Prompt *sent; /* less the tools that the current model does not take */
	gint64 max_tokens, raised_tokens; /* as sent; and what to allow at least, or 0 */
	json_t *chain;                    /* the names of the models to try */
	size_t at;
	GBytes *body;
	ModelCall *call;
	LiveStream *words; /* of that call, if it is a thread's */
	Reservation reservation;
	bool reserved, cancelled;
	double cost;
	ModelResult failure; /* the one to report, if all fail */
	char *error;
	Answered *answered;
	void *data;
};

static const char *
name_in(const Config *config, const char *name)
{
	if (name && json_object_get(config_get(config, "models"), name))
		return name;
	return !name || field_is(config_get(config, "model"), "name", name) ? "" : NULL;
}

bool
models_has(const Config *config, const char *name)
{
	return name_in(config, name) != NULL;
}

static Model *
model_named(const Desk *desk, const char *name)
{
	Model *model = name ? g_hash_table_lookup(desk->models->by_name, name) : NULL;
	return model ? model : g_hash_table_lookup(desk->models->by_name, "");
}

const Model *
models_first(const Desk *desk, const ThreadSettings *settings)
{
	return model_named(desk, settings ? settings->model : NULL);
}

static const char *
current_name(const ModelQuery *query)
{
	return json_string_value(json_array_get(query->chain, query->at));
}

void
models_review(Desk *desk)
{
	json_object_clear(desk->models->suspects);
	g_autoptr(GPtrArray) lockouts = lockout_rows(desk->table);
	for (guint i = 0; i < lockouts->len; i++) {
		const Lockout *lockout = lockouts->pdata[i];
		g_autofree char *digest =
		    lockouts_fingerprint(desk, model_named(desk, lockout->name));
		if (!g_str_equal(lockout->fingerprint, digest))
			json_decref(lockouts_end(desk, lockout->name));
	}
}

void
models_reset(Desk *desk)
{
	lockouts_reset(desk);
	refused_tools_reset(desk);
}

static void
query_free(void *data)
{
	ModelQuery *query = data;
	g_clear_pointer(&query->call, model_cancel);
	g_clear_pointer(&query->words, live_close);
	thread_settings_free(query->settings);
	json_decref(query->turns);
	json_decref(query->chain);
	prompt_unref(query->prompt);
	g_clear_pointer(&query->sent, prompt_unref);
	g_free(query->thread);
	g_bytes_unref(query->body);
	g_free(query->error);
	g_free(query);
}

static void
answer(ModelQuery *query, const ModelResult *result)
{
	GHashTable *queries = query->desk->models->queries;
	if (!query->cancelled)
		query->answered(result, query->cost, query->data);
	g_hash_table_remove(queries, query);
}

static void
settle(ModelQuery *query, const Usage *usage)
{
	if (!query->reserved)
		return;
	double cost = model_cost(model_named(query->desk, current_name(query)), usage);
	budget_settle(query->desk, query->settings, &query->reservation, usage, cost);
	query->cost += cost;
	query->reserved = false;
}

/* Keeps an outage over a lockout as the failure to report, since it ends sooner. */
static void
note_failure(
    ModelQuery *query, ModelStatus status, const char *error, GTimeSpan retry_after)
{
	if (query->failure.status == MODEL_UNAVAILABLE)
		return;
	g_free(query->error);
	query->error = g_strdup(error);
	query->failure = (ModelResult){
		.status = status, .error = query->error, .retry_after = retry_after
	};
}

static void prepare_request(void *data);
static void try_next(ModelQuery *query);

/* Whether the thread met a bare 403 in a lockout that another's request has ended. */
static bool
take_suspicion(const ModelQuery *query)
{
	json_t *threads =
	    json_object_get(query->desk->models->suspects, current_name(query));
	for (size_t i = 0; i < json_array_size(threads); i++)
		if (g_strcmp0(json_string_value(json_array_get(threads, i)),
		        query->thread) == 0)
			return json_array_remove(threads, i) == 0;
	return false;
}

/* Learns from a fault that is the request's, not the thread's. Whether to send it anew.
 */
static bool
adapt(ModelQuery *query, const ModelResult *result)
{
	Model *model = model_named(query->desk, current_name(query));
	if (result->status == MODEL_BAD_TOOL)
		return refused_tools_add(
		    query->desk, current_name(query), model, query->sent, result);
	if (result->status == MODEL_OVER_LIMIT && query->raised_tokens)
		query->raised_tokens = result->room;
	return model_adapt(model, result);
}

static char *
raised_key(const ModelQuery *query)
{
	return g_strconcat(current_name(query), "/", query->thread, NULL);
}

/* After a reply that was cut off, the thread's next request may have a longer one. */
static void
note_cut_off(const ModelQuery *query, const ModelResult *result)
{
	json_t *raised = query->desk->models->raised_tokens;
	const Model *model = model_named(query->desk, current_name(query));
	g_autofree char *key = raised_key(query);
	if (result->status == MODEL_CUT_OFF)
		json_object_set_new(raised, key,
		    json_integer(model_raised_max_tokens(
		        model, query->max_tokens, &result->usage)));
	else
		json_object_del(raised, key);
}

static void
fall_back(ModelQuery *query, const ModelResult *result)
{
	Desk *desk = query->desk;
	const char *name = current_name(query);
	if (result->status == MODEL_UNAVAILABLE) {
		note_failure(
		    query, MODEL_UNAVAILABLE, result->error, result->retry_after);
	} else {
		json_object_del(desk->models->suspects, name);
		note_failure(query, MODEL_LOCKED_OUT, result->error,
		    lockouts_add(
		        desk, name, model_named(desk, name), query->thread, result));
	}
	desk_count(desk, "model_failures", 1);
	query->at++;
	try_next(query);
}

static void
on_done(const ModelResult *given, void *data)
{
	ModelQuery *query = data;
	Desk *desk = query->desk;
	ModelResult result = *given;
	query->call = NULL;
	g_clear_pointer(&query->words, live_close);
	settle(query, &result.usage);
	if (adapt(query, &result)) {
		prepare_request(query);
		return;
	}
	if (take_suspicion(query) && result.status == MODEL_FORBIDDEN)
		result.status = MODEL_REFUSED;
	if (result.status == MODEL_UNAVAILABLE || result.status == MODEL_LOCKED_OUT ||
	    result.status == MODEL_FORBIDDEN || result.status == MODEL_BAD_TOOL) {
		fall_back(query, &result);
		return;
	}

	json_t *suspects = lockouts_end(desk, current_name(query));
	if (suspects) {
		json_object_set_new(
		    desk->models->suspects, current_name(query), suspects);
		take_suspicion(query);
	}
	note_cut_off(query, &result);
	prompt_restore_names(query->sent, result.reply);
	answer(query, &result);
}

/* Whether a lockout that the query met has ended since; nothing else would wake it. */
static bool
lockout_has_ended(const ModelQuery *query)
{
	for (size_t i = 0; query->failure.status == MODEL_LOCKED_OUT && i < query->at;
	     i++) {
		const char *name = json_string_value(json_array_get(query->chain, i));
		if (!lockout_row_has(query->desk->table, name))
			return true;
	}
	return false;
}

static void
send_request(void *data)
{
	ModelQuery *query = data;
	Desk *desk = query->desk;
	if (!query->cancelled && !current_name(query) && lockout_has_ended(query)) {
		query->at = 0;
		try_next(query);
		return;
	}
	if (query->cancelled || !current_name(query)) {
		settle(query, &(Usage){ 0 });
		answer(query, &query->failure);
		return;
	}

	const Model *model = model_named(desk, current_name(query));
	g_autoptr(GError) err = NULL;
	g_auto(GStrv) headers = model_headers(model, desk->secrets, &err);
	if (err) {
		on_done(
		    &(ModelResult){ .status = MODEL_LOCKED_OUT, .error = err->message },
		    query);
		return;
	}
	query->call = model_call(desk->http, model, headers, query->body, on_done, query);
	if (query->thread) {
		query->words = live_open(desk, query->thread, NULL);
		model_on_words(query->call, live_write, query->words);
	}
}

static bool
is_locked_out(ModelQuery *query)
{
	g_autofree char *error = NULL;
	GTimeSpan left =
	    lockouts_wait(query->desk, current_name(query), query->thread, &error);
	if (left)
		note_failure(query, MODEL_LOCKED_OUT, error, left);
	return left > 0;
}

static Usage
prompt_usage(const ModelQuery *query)
{
	return (Usage){ .input = (gint64)g_bytes_get_size(query->body) / 3 };
}

/* Reserves the request's cost, which is durable before the request is sent. */
static void
prepare_request(void *data)
{
	ModelQuery *query = data;
	Desk *desk = query->desk;
	Model model = *model_named(desk, current_name(query));
	query->max_tokens = model.max_tokens =
	    MAX(model.max_tokens, query->raised_tokens);
	g_clear_pointer(&query->sent, prompt_unref);
	query->sent =
	    refused_tools_omit(desk, current_name(query), &model, query->prompt);
	g_bytes_unref(query->body);
	query->body = model_request(&model, query->sent, query->turns, desk->root);
	Usage most = prompt_usage(query);
	most.input = MIN(most.input, model.window);
	most.output = model.max_tokens;
	query->reservation = budget_reserve(desk, query->settings,
	    (Spend){ model_cost(&model, &most), most.input + most.output, 0 });
	query->reserved = true;
	store_then(desk->store, send_request, query);
}

static bool
has_fresh_media(const json_t *turns)
{
	for (size_t i = json_array_size(turns);
	     i-- > 0 && !field_is(json_array_get(turns, i), "type", "reply");)
		if (json_object_get(json_array_get(turns, i), "media"))
			return true;
	return false;
}

static void
try_next(ModelQuery *query)
{
	while (current_name(query) && is_locked_out(query))
		query->at++;
	g_autofree char *key = current_name(query) ? raised_key(query) : NULL;
	query->raised_tokens =
	    key ? field_int(query->desk->models->raised_tokens, key) : 0;
	if (!current_name(query))
		store_then(query->desk->store, send_request, query);
	else if (has_fresh_media(query->turns)) /* its file is not published yet */
		store_then(query->desk->store, prepare_request, query);
	else
		prepare_request(query);
}

ModelQuery *
models_ask(Desk *desk, const char *thread, const ThreadSettings *settings, Prompt *prompt,
    const json_t *turns, Answered *answered, void *data)
{
	ModelQuery *query = g_new(ModelQuery, 1);
	*query = (ModelQuery){ .desk = desk,
		.thread = g_strdup(thread),

		.settings = thread_settings_copy(settings),
		.turns = json_copy((json_t *)turns),
		.prompt = prompt_ref(prompt),
		.chain = json_array(),
		.answered = answered,
		.data = data };
	const char *first = name_in(desk->config, settings ? settings->model : NULL);
	strings_add(query->chain, first ? first : "");
	const json_t *fallback = config_get(desk->config, "fallback");
	for (size_t i = 0; i < json_array_size(fallback); i++)
		strings_add(query->chain,
		    name_in(
		        desk->config, json_string_value(json_array_get(fallback, i))));
	g_hash_table_add(desk->models->queries, query);
	try_next(query);
	return query;
}

void
models_cancel(ModelQuery *query)
{
	query->cancelled = true;
	if (!query->call)
		return; /* the store will call back */
	Usage sent = prompt_usage(query);
	settle(query, &sent);
	answer(query, NULL);
}

static bool
check(Config *config, GError **err)
{
	if (!configured_models_check(config, err) ||
	    !yaml_check(config->yaml, "fallback",
	        JSON_TEXT({ "type" : "array", "items" : { "type" : "string" } }), err))
		return false;

	const json_t *fallback = config_get(config, "fallback");
	for (size_t i = 0; i < json_array_size(fallback); i++) {
		const char *name = json_string_value(json_array_get(fallback, i));
		if (!models_has(config, name))
			return fail(err, EX_CONFIG,
			           "fallback.%zu: '%s' is not under models:", i, name) ||
			    yaml_blame(config->yaml, err);
	}
	return true;
}

static void
add_model(Desk *desk, const char *name, json_t *options)
{
	Model *model = model_new(options, desk->root);
	g_hash_table_insert(desk->models->by_name, g_strdup(name), model);
	/* A key in the environment is redacted only once it has been asked for. */
	g_strfreev(model_headers(model, desk->secrets, NULL));
}

static void
configure(Desk *desk)
{
	g_autoptr(GError) err = NULL;
	if (prices_check(desk->root, &err))
		messages_all_clear(desk, "prices");
	else
		messages_notice(desk, NULL, "prices",
		    "%s\nUntil it is mended, the shipped prices hold.", err->message);
	g_hash_table_remove_all(desk->models->by_name);
	add_model(desk, "", config_get(desk->config, "model"));
	const char *name;
	json_t *options;
	json_object_foreach(config_get(desk->config, "models"), name, options)
		add_model(desk, name, options);
	models_review(desk);
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	if (g_strcmp0(path, PRICES_FILE) == 0 && !(mask & IN_CREATE))
		configure(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->models = g_new(Models, 1);
	desk->models->by_name = g_hash_table_new_full(
	    g_str_hash, g_str_equal, g_free, (GDestroyNotify)model_free);
	desk->models->queries = g_hash_table_new_full(NULL, NULL, query_free, NULL);
	desk->models->suspects = json_object();
	desk->models->raised_tokens = json_object();
	watch_add(desk->watch, ".", false, on_change, desk);
	return true;
}

static void
stop(Desk *desk)
{
	g_hash_table_unref(desk->models->queries);
	g_hash_table_unref(desk->models->by_name);
	json_decref(desk->models->suspects);
	json_decref(desk->models->raised_tokens);
	g_free(desk->models);
}

static void
clock_stepped(Desk *desk, GTimeSpan step)
{
	g_autoptr(GPtrArray) lockouts = lockout_rows(desk->table);
	for (guint i = 0; i < lockouts->len; i++) {
		Lockout *lockout = lockouts->pdata[i];
		lockout->until = time_shift(lockout->until, step);
		lockout_row_put(desk->store, lockout);
	}
}

const Part models_part = {
	.check = check,
	.start = start,
	.configure = configure,
	.stop = stop,
	.clock_stepped = clock_stepped,
};
