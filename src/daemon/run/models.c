#include "daemon/run/models.h"

#include <string.h>

#include "base/id.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/scheduler.h"
#include "state/lockout_row.h"

#define FIRST_PROBE (10 * G_TIME_SPAN_MINUTE)
#define RAREST_PROBE (2 * G_TIME_SPAN_HOUR)

typedef struct Models {
	GHashTable *by_name; /* the main one is "" */
	GHashTable *queries; /* under way */
} Models;

struct ModelQuery {
	Desk *desk;
	ThreadSettings *settings;
	json_t *turns;
	Prompt *prompt;
	json_t *chain; /* the names of the models to try */
	size_t at;
	GBytes *body;
	ModelCall *call;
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

static const Model *
model_named(const Desk *desk, const char *name)
{
	const Model *model =
	    name ? g_hash_table_lookup(desk->models->by_name, name) : NULL;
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

static char *
fingerprint(Desk *desk, const Model *model)
{
	const char *key =
	    model->key ? secrets_get(desk->secrets, model->key, NULL) : NULL;
	g_autofree char *all =
	    g_strconcat(model->url, "\n", model->name, "\n", key, NULL);
	char *digest = text_digest(all, strlen(all));
	digest[6] = '\0'; /* enough to see a change, and of no use for finding the key */
	return digest;
}

/* Returns the time until the next probe. */
static GTimeSpan
lock_out(Desk *desk, const char *name, const char *error)
{
	const Model *model = model_named(desk, name);
	g_autofree char *digest = fingerprint(desk, model);
	g_autoptr(Lockout) before = lockout_row_get(desk->table, name);
	if (before && before->until > desk_now(desk))
		return before->until - desk_now(desk);

	int failures = before ? before->failures + 1 : 1;
	GTimeSpan pause = backoff(failures, FIRST_PROBE, RAREST_PROBE);
	g_autofree char *redacted = secrets_redact(desk->secrets, error);
	lockout_row_put(desk->store,
	    &(Lockout){ .name = name,
	        .error = redacted,
	        .fingerprint = digest,
	        .until = desk_now(desk) + pause,
	        .failures = failures });
	if (!before)
		messages_notice(desk, NULL, NULL,
		    "The model %s cannot be used: %s\nEvents are kept, and it is tried now and then. "
		    "Once that is put right, 'nightdesk retry --all' tries at once.",
		    model->name, error);
	return pause;
}

static void
end_lockout(Desk *desk, const char *name)
{
	lockout_row_delete(desk->store, name);
	scheduler_release(desk, (Hold){ .kind = HOLD_LOCKOUT });
}

void
models_review(Desk *desk)
{
	g_autoptr(GPtrArray) lockouts = lockout_rows(desk->table);
	for (guint i = 0; i < lockouts->len; i++) {
		const Lockout *lockout = lockouts->pdata[i];
		g_autofree char *digest =
		    fingerprint(desk, model_named(desk, lockout->name));
		if (!g_str_equal(lockout->fingerprint, digest))
			end_lockout(desk, lockout->name);
	}
}

void
models_reset(Desk *desk)
{
	g_autoptr(GPtrArray) lockouts = lockout_rows(desk->table);
	for (guint i = 0; i < lockouts->len; i++) {
		Lockout *lockout = lockouts->pdata[i];
		lockout->until = 0;
		lockout_row_put(desk->store, lockout);
	}
}

static void
query_free(void *data)
{
	ModelQuery *query = data;
	g_clear_pointer(&query->call, model_cancel);
	thread_settings_free(query->settings);
	json_decref(query->turns);
	json_decref(query->chain);
	prompt_unref(query->prompt);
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

static void try_next(ModelQuery *query);

static void
on_done(const ModelResult *result, void *data)
{
	ModelQuery *query = data;
	Desk *desk = query->desk;
	query->call = NULL;
	settle(query, &result->usage);

	if (result->status == MODEL_LOCKED_OUT || result->status == MODEL_UNAVAILABLE) {
		bool locked = result->status == MODEL_LOCKED_OUT;
		note_failure(query, result->status, result->error,
		    locked ? lock_out(desk, current_name(query), result->error)
		           : result->retry_after);
		desk_count(desk, "model_failures", 1);
		query->at++;
		try_next(query);
		return;
	}
	if (lockout_row_has(desk->table, current_name(query)))
		end_lockout(desk, current_name(query));
	answer(query, result);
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
	const char *key =
	    model->key ? secrets_get(desk->secrets, model->key, &err) : NULL;
	if (err)
		on_done(
		    &(ModelResult){ .status = MODEL_LOCKED_OUT, .error = err->message },
		    query);
	else
		query->call =
		    model_call(desk->http, model, key, query->body, on_done, query);
}

/* Whether the current model is locked out. If a probe is due, this query is it. */
static bool
skips(ModelQuery *query)
{
	Desk *desk = query->desk;
	g_autoptr(Lockout) lockout = lockout_row_get(desk->table, current_name(query));
	if (!lockout)
		return false;
	GTimeSpan left = lockout->until - desk_now(desk);
	if (left > 0)
		note_failure(query, MODEL_LOCKED_OUT, lockout->error, left);
	else
		lock_out(desk, current_name(query), lockout->error);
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
	const Model *model = model_named(desk, current_name(query));
	g_bytes_unref(query->body);
	query->body = model_request(model, query->prompt, query->turns, desk->root);
	Usage most = prompt_usage(query);
	most.input = MIN(most.input, model->window);
	most.output = model->max_tokens;
	query->reservation = budget_reserve(desk, query->settings,
	    (Spend){ model_cost(model, &most), most.input + most.output, 0 });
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
	while (current_name(query) && skips(query))
		query->at++;
	if (!current_name(query))
		store_then(query->desk->store, send_request, query);
	else if (has_fresh_media(query->turns)) /* its file is not published yet */
		store_then(query->desk->store, prepare_request, query);
	else
		prepare_request(query);
}

ModelQuery *
models_ask(Desk *desk, const ThreadSettings *settings, Prompt *prompt,
    const json_t *turns, Answered *answered, void *data)
{
	ModelQuery *query = g_new(ModelQuery, 1);
	*query = (ModelQuery){ .desk = desk,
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
	g_autofree char *named = g_strdup_printf(
	    "{\"type\": \"object\", \"additionalProperties\": %s}", model_schema);
	if (!config_get(config, "model"))
		return fail(err, EX_CONFIG,
		    CONFIG_FILE
		    " names no model; set a key or start a model server, then run 'nightdesk init' again");
	if (!yaml_check(config->yaml, "model", model_schema, err) ||
	    !yaml_check(config->yaml, "models", named, err) ||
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
	Model *model = model_new(options);
	g_hash_table_insert(desk->models->by_name, g_strdup(name), model);
	/* A key in the environment is redacted only once it has been asked for. */
	if (model->key)
		secrets_get(desk->secrets, model->key, NULL);
}

static void
configure(Desk *desk)
{
	g_hash_table_remove_all(desk->models->by_name);
	add_model(desk, "", config_get(desk->config, "model"));
	const char *name;
	json_t *options;
	json_object_foreach(config_get(desk->config, "models"), name, options)
		add_model(desk, name, options);
	models_review(desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->models = g_new(Models, 1);
	desk->models->by_name = g_hash_table_new_full(
	    g_str_hash, g_str_equal, g_free, (GDestroyNotify)model_free);
	desk->models->queries = g_hash_table_new_full(NULL, NULL, query_free, NULL);
	return true;
}

static void
stop(Desk *desk)
{
	g_hash_table_unref(desk->models->queries);
	g_hash_table_unref(desk->models->by_name);
	g_free(desk->models);
}

const Part models_part = {
	.check = check, .start = start, .configure = configure, .stop = stop
};
