#include "model/discover.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "model/api.h"

#define ANTHROPIC_MODEL "claude-sonnet-5-6"
#define OPENAI_MODEL "gpt-6.2-sol"
#define OLLAMA_PORT 11434
#define OLLAMA_WINDOW 4096
#define ASK_TIMEOUT (10 * G_TIME_SPAN_SECOND)
#define LOAD_TIMEOUT (2 * G_TIME_SPAN_MINUTE)

typedef struct {
	Http *http;
	const char *url; /* up to /v1 */
	const char *key_header;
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
	g_autofree char *url = g_strconcat(server->url, path, NULL);
	g_autoptr(json_t) question = json_pack("{ss}", "model", model);
	g_autoptr(GBytes) body =
	    question ? bytes_take_text(json_to_text(question)) : NULL;
	PendingQuery query = { .err = err };
	http_start(server->http,
	    &(HttpRequest){
	        .url = url,
	        .headers = (const char *[]){ server->key_header, NULL },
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

/* A mapping for a listed model, or NULL if it cannot call tools. */
static json_t *
describe(const ModelServer *server, const json_t *listed, bool named)
{
	const char *name = field_str(listed, "id");
	g_autoptr(json_t) shown =
	    query_server(server, "/../api/show", name, ASK_TIMEOUT, NULL);
	const json_t *abilities = json_object_get(shown, "capabilities");
	if (abilities ? !strings_have(abilities, "tools")
	              : !named && strcasestr(name, "embed"))
		return NULL;

	gint64 window = abilities ? ollama_window(server, name)
	                          : MAX(field_int(listed, "max_model_len"),
	                                field_int(listed, "context_length"));
	return json_pack("{ss ss ss so*}", "api", chat_api.name, "url", server->url,
	    "name", name, "window", window > 0 ? json_integer(window) : NULL);
}

static json_t *
choose(const ModelServer *server, const char *name, GError **err)
{
	g_autoptr(json_t) list = query_server(server, "/models", NULL, ASK_TIMEOUT, err);
	if (!list)
		return NULL;
	g_autofree char *tagged = g_strconcat(name ? name : "", ":latest", NULL);
	size_t i;
	json_t *listed, *options;
	json_array_foreach(json_object_get(list, "data"), i, listed) {
		bool named = name &&
		    (field_is(listed, "id", name) || field_is(listed, "id", tagged));
		if (field_str(listed, "id") && (named || !name) &&
		    (options = describe(server, listed, named)))
			return options;
	}
	fail(err, EX_UNAVAILABLE, "it has no model %s%sthat can call tools",
	    name ? name : "", name ? " " : "");
	return NULL;
}

static json_t *
from_server(const char *url, const char *key, const char *name, GPtrArray *misses)
{
	g_autoptr(Http) http = http_new();
	g_autofree char *base = model_base_url(url, &chat_api);
	g_autofree char *key_header =
	    key ? http_header_line(chat_api.key_header, key) : NULL;
	g_autoptr(GError) err = NULL;
	json_t *options = choose(&(ModelServer){ http, base, key_header }, name, &err);
	if (!options)
		g_ptr_array_add(misses, g_strdup_printf("%s: %s", base, err->message));
	else if (key)
		field_set_str(options, "key", chat_api.key);
	return options;
}

static json_t *
from_key(const ModelApi *api, const char *url, const char *name)
{
	return json_pack("{ss ss* ss ss}", "api", api->name, "url", url, "name", name,
	    "key", api->key);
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

json_t *
model_discover(Secrets *secrets, const char *url, const char *name, GPtrArray *misses)
{
	if (url)
		return from_server(url, NULL, name, misses);

	bool claude = !name || g_str_has_prefix(name, "claude");
	if (claude && secrets_get(secrets, anthropic_api.key, NULL)) {
		const char *host = setting("ANTHROPIC_BASE_URL");
		g_autofree char *base = host ? g_build_path("/", host, "v1", NULL) : NULL;
		return from_key(&anthropic_api, base, name ? name : ANTHROPIC_MODEL);
	}

	const char *key = secrets_get(secrets, responses_api.key, NULL);
	url = setting("OPENAI_BASE_URL");
	bool elsewhere = url && !g_str_has_prefix(url, responses_api.url);
	if (key && !elsewhere && (!name || g_str_has_prefix(name, "gpt-")))
		return from_key(&responses_api, NULL, name ? name : OPENAI_MODEL);

	json_t *options = elsewhere ? from_server(url, key, name, misses) : NULL;
	g_autofree char *ollama = ollama_url();
	return options ? options : from_server(ollama, NULL, name, misses);
}
