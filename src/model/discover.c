#include "model/discover.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "model/api.h"
#include "model/provider.h"

#define OLLAMA_PORT 11434
#define OLLAMA_WINDOW 4096
#define ASK_TIMEOUT (10 * G_TIME_SPAN_SECOND)
#define LOAD_TIMEOUT (2 * G_TIME_SPAN_MINUTE)

typedef struct {
	Http *http;
	const char *url; /* up to /v1 */
	const char *const *headers;
} ModelServer;

typedef struct {
	bool done;
	json_t *body;
	GError **err;
} PendingQuery;

static void
on_answer(const HttpResponse *response, void *data)
{
	PendingQuery *query = data;
	query->done = true;
	if (response->error)
		fail(
		    query->err, EX_UNAVAILABLE, "%s", curl_easy_strerror(response->code));
	else if (response->status != 200)
		fail(query->err, EX_UNAVAILABLE, "HTTP %ld", response->status);
	else
		query->body =
		    json_from_text(response->body->str, response->body->len, query->err);
}

/* A GET; or with model, a POST that names it. */
static json_t *
query_server(const ModelServer *server, const char *path, const char *model,
    GTimeSpan timeout, GError **err)
{
	g_autofree char *url = model_endpoint(server->url, path);
	g_autoptr(json_t) question = json_pack("{ss}", "model", model);
	g_autoptr(GBytes) body =
	    question ? bytes_take_text(json_to_text(question)) : NULL;
	PendingQuery query = { .err = err };
	http_start(server->http,
	    &(HttpRequest){
	        .url = url,
	        .headers = server->headers,
	        .body = body,
	        .timeout = timeout,
	        .done = on_answer,
	        .data = &query,
	    });
	while (!query.done)
		g_main_context_iteration(NULL, TRUE);
	return query.body;
}

/*
 * Ollama silently drops what overflows its window, so the window must be right.
 * Only a loaded model has one, and a request without a prompt loads it.
 */
static gint64
ollama_window(const ModelServer *server, const char *name)
{
	json_decref(query_server(server, "/../api/generate", name, LOAD_TIMEOUT, NULL));
	g_autoptr(json_t) loaded =
	    query_server(server, "/../api/ps", NULL, ASK_TIMEOUT, NULL);
	size_t i;
	json_t *model;
	json_array_foreach(json_object_get(loaded, "models"), i, model)
		if (field_is(model, "name", name) && field_int(model, "context_length"))
			return field_int(model, "context_length");
	return OLLAMA_WINDOW;
}

/* Only Ollama answers this. */
static json_t *
ollama_show(const ModelServer *server, const json_t *listed)
{
	g_autoptr(json_t) shown = query_server(
	    server, "/../api/show", field_str(listed, "id"), ASK_TIMEOUT, NULL);
	return json_object_get(shown, "capabilities") ? g_steal_pointer(&shown) : NULL;
}

/* As vLLM, OpenRouter, Groq, Mistral and llama.cpp list it, or as Ollama runs it; or 0.
 */
static gint64
window_of(const ModelServer *server, const json_t *listed, const json_t *shown)
{
	static const char *const keys[] = { "max_model_len", "context_length",
		"context_window", "max_context_length" };
	if (shown && !field_str(shown, "remote_host"))
		return ollama_window(server, field_str(listed, "id"));
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (field_count(listed, keys[i]))
			return field_count(listed, keys[i]);
	return field_count(json_object_get(listed, "meta"), "n_ctx");
}

/* A mapping for a listed model, or NULL if it will not do. */
static json_t *
describe(const ModelServer *server, const json_t *listed, bool named)
{
	const char *name = field_str(listed, "id");
	g_autoptr(json_t) shown = ollama_show(server, listed);
	bool in_cloud = field_str(shown, "remote_host") != NULL;
	if ((shown && !strings_have(json_object_get(shown, "capabilities"), "tools")) ||
	    (!named && (in_cloud || (!shown && strcasestr(name, "embed")))))
		return NULL;

	json_t *options = json_pack("{ss ss}", "url", server->url, "name", name);
	gint64 window = window_of(server, listed, shown);
	if (window > 0)
		json_object_set_new(options, "window", json_integer(window));
	if (in_cloud || (shown && !http_is_loopback(server->url)))
		json_object_set_new(options, "remote", json_boolean(in_cloud));
	return options;
}

static bool
is_named(const json_t *listed, const char *name)
{
	g_autofree char *tagged = g_strconcat(name, ":latest", NULL);
	return field_is(listed, "id", name) || field_is(listed, "id", tagged);
}

static json_t *
choose(const ModelServer *server, const char *name, GError **err)
{
	g_autoptr(json_t) list = query_server(server, "/models", NULL, ASK_TIMEOUT, err);
	if (!list)
		return NULL;
	size_t i;
	json_t *listed, *options;
	json_array_foreach(json_object_get(list, "data"), i, listed)
		if (field_str(listed, "id") && (!name || is_named(listed, name)) &&
		    (options = describe(server, listed, name != NULL)))
			return options;
	if (name)
		fail(err, EX_UNAVAILABLE, "it has no model %s that can call tools", name);
	else
		fail(err, EX_UNAVAILABLE,
		    "it has no model of its own that can call tools; a cloud model is taken only by --model");
	return NULL;
}

gint64
model_served_window(const Model *model, Secrets *secrets)
{
	if (model->provider && model->provider->key)
		return 0;
	g_autoptr(Http) http = http_new();
	g_auto(GStrv) headers = model_headers(model, secrets, NULL);
	ModelServer server = { http, model->url, (const char *const *)headers };
	g_autoptr(json_t) list =
	    query_server(&server, "/models", NULL, ASK_TIMEOUT, NULL);
	const json_t *all = json_object_get(list, "data");
	size_t i;
	json_t *listed;
	/* llama.cpp serves its one model under any name. */
	json_array_foreach(all, i, listed)
		if (field_str(listed, "id") &&
		    (is_named(listed, model->name) ||
		        (json_array_size(all) == 1 && json_object_get(listed, "meta")))) {
			g_autoptr(json_t) shown = ollama_show(&server, listed);
			return window_of(&server, listed, shown);
		}
	return 0;
}

/* key_name, which may be NULL, is a secret that is set. */
static json_t *
from_server(const char *url, Secrets *secrets, const char *key_name, const char *name,
    GPtrArray *misses)
{
	g_autoptr(Http) http = http_new();
	g_autofree char *base = model_base_url(url, &chat_api);
	g_autofree char *key_header = key_name
	    ? http_header_line(chat_api.key_header, secrets_get(secrets, key_name, NULL))
	    : NULL;
	g_autoptr(GError) err = NULL;
	json_t *options =
	    choose(&(ModelServer){ http, base, (const char *[]){ key_header, NULL } },
	        name, &err);
	if (!options)
		g_ptr_array_add(misses, g_strdup_printf("%s: %s", base, err->message));
	field_set_str(options, "key", key_name);
	return options;
}

static const char *
setting(const char *name)
{
	return text_is_blank(g_getenv(name)) ? NULL : g_getenv(name);
}

/* $OLLAMA_HOST may be a URL, a host and port, or either of those alone. */
static char *
ollama_url(void)
{
	const char *host = setting("OLLAMA_HOST") ? setting("OLLAMA_HOST") : "127.0.0.1";
	const char *colon = strrchr(host, ':');
	g_autofree char *url = strstr(host, "://") ? g_strdup(host)
	    : colon && !strchr(colon, ']')
	    ? g_strconcat("http://", *host == ':' ? "127.0.0.1" : "", host, NULL)
	    : g_strdup_printf("http://%s:%d", host, OLLAMA_PORT);
	return g_build_path("/", url, g_str_has_suffix(url, "/v1") ? NULL : "v1", NULL);
}

static json_t *
from_key(const Provider *provider, const char *name)
{
	json_t *options = json_pack(
	    "{ss ss}", "provider", provider->name, "name", name ?: provider->model);
	if (provider->api != &anthropic_api)
		return options;
	const char *host = setting("ANTHROPIC_BASE_URL");
	g_autofree char *base = host ? g_build_path("/", host, "v1", NULL) : NULL;
	field_set_str(options, "url", base);
	json_object_set_new(options, "headers",
	    json_pack(
	        "{ss}", "anthropic-workspace-id", setting("ANTHROPIC_WORKSPACE_ID")));
	return options;
}

/* Whether a model's name suggests this provider. OpenRouter's and Groq's have a slash. */
static bool
may_serve(const Provider *provider, const char *name)
{
	const Provider *maker = provider_of_model(name);
	if (strchr(name, '/') && !g_str_has_prefix(name, "models/"))
		return strchr(provider->model, '/') != NULL;
	/* A tag, as in deepseek-r1:8b, is Ollama's. */
	return !strchr(name, ':') &&
	    (maker ? maker == provider
	           : provider->api == &responses_api && g_str_has_prefix(name, "gpt-"));
}

static bool
has_key(Secrets *secrets, const Provider *provider)
{
	return secrets_get(secrets, provider->key, NULL) != NULL;
}

json_t *
model_discover(Secrets *secrets, const char *url, const char *name, GPtrArray *misses)
{
	const Provider *at_url = provider_at(url);
	if (at_url && g_str_has_prefix(url, at_url->url) && has_key(secrets, at_url))
		return from_key(at_url, name);
	if (url)
		return from_server(url, secrets, NULL, name, misses);

	const Provider *openai = provider_named("openai");
	url = setting("OPENAI_BASE_URL");
	bool elsewhere = url && !g_str_has_prefix(url, openai->url);
	json_t *options = NULL;
	for (const Provider *provider = providers; !options && provider->key; provider++)
		if (provider == openai && elsewhere)
			options = from_server(url, secrets,
			    has_key(secrets, openai) ? openai->key : NULL, name, misses);
		else if (has_key(secrets, provider) &&
		    (!name || may_serve(provider, name)))
			options = from_key(provider, name);

	g_autofree char *ollama = ollama_url();
	return options ?: from_server(ollama, secrets, NULL, name, misses);
}
