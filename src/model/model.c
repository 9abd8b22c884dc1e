#include "model/model.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/prices.h"
#include "base/text.h"
#include "model/api.h"
#include "model/provider.h"

#define DEFAULT_WINDOW 128000
#define DEFAULT_TIMEOUT (10 * G_TIME_SPAN_MINUTE)
#define DEFAULT_IDLE_TIMEOUT (5 * G_TIME_SPAN_MINUTE)

/* Of max_tokens: what reasoning needs at least, the most by default, and when raised. */
#define REASONING_TOKENS 4096
#define DEFAULT_MAX_TOKENS 16384
#define RAISED_MAX_TOKENS 65536

/* Room for the remark that follows a reply which was cut off. */
#define REMARK_TOKENS 128

/* For a remote model without a price: as dear as the dearest in common use. */
#define CAUTIOUS_INPUT_PRICE 10
#define CAUTIOUS_OUTPUT_PRICE 50

/* Anthropic's and OpenAI's price of a cache write, as a multiple of the input price. */
#define CACHE_WRITE_RATE 1.25

/* clang-format off */
const char model_schema[] =
	"{" JSON_TEXT("type": "object", "additionalProperties": false, "required": ["name"],)
	"\"properties\": {\"price\": {"
	JSON_TEXT("type": "object", "additionalProperties": false, "required": ["input", "output"],)
	"\"properties\": {" PRICE_PROPERTIES "}},"
	JSON_TEXT(
		"provider": {"type": "string"},
		"api": {"enum": ["anthropic", "openai", "responses"]},
		"url": {"type": "string", "pattern": "^https?://[^/ ]+[^ ]*$"},
		"name": {"type": "string", "minLength": 1},
		"key": {"type": "string", "minLength": 1, "maxLength": 64},
		"headers": {"type": "object", "additionalProperties": {"type": "string"}},
		"remote": {"type": "boolean"},
		"window": {"type": "integer", "minimum": 256, "maximum": 1000000000},
		"max_tokens": {"type": "integer", "minimum": 1, "maximum": 1000000000},
		"max_tokens_field": {"enum": ["max_tokens", "max_completion_tokens"]},
		"effort": {"enum": ["none", "minimal", "low", "medium", "high", "xhigh", "max"]},
		"timeout": {"type": "string", "format": "x-duration"},
		"idle_timeout": {"type": "string", "format": "x-duration"})
	"}}";
/* clang-format on */

static const ModelApi *const apis[] = { &anthropic_api, &chat_api, &responses_api };

bool
model_check(const json_t *options, const char *path, GError **err)
{
	const char *provider = field_str(options, "provider");
	if (provider && !provider_named(provider)) {
		g_autoptr(json_t) names = json_array();
		for (const Provider *row = providers; row->name; row++)
			strings_add(names, row->name);
		g_autofree char *list = strings_join(names, ", ");
		return fail(err, EX_CONFIG,
		    "%s.provider: expected one of %s; for any other, give its url", path,
		    list);
	}
	return model_check_headers(json_object_get(options, "headers"), path, err);
}

/* The provider that is named; else the one at the url; else, with no url, a likely one.
 */
static const Provider *
choose_provider(const json_t *options)
{
	if (field_str(options, "provider"))
		return provider_named(field_str(options, "provider"));
	if (field_str(options, "url"))
		return provider_at(field_str(options, "url"));
	if (field_str(options, "api"))
		return provider_named(
		    field_is(options, "api", "anthropic") ? "anthropic" : "openai");
	return provider_of_model(field_str(options, "name")) ?: provider_named("openai");
}

/* The URL without its query and final slashes. */
static char *
url_path(const char *url)
{
	char *path = g_strndup(url, strcspn(url, "?"));
	while (g_str_has_suffix(path, "/"))
		path[strlen(path) - 1] = '\0';
	return path;
}

static const ModelApi *
choose_api(const Model *model)
{
	g_autofree char *url = url_path(field_str(model->options, "url") ?: "");
	const char *named = field_str(model->options, "api");
	for (size_t i = 0; i < G_N_ELEMENTS(apis); i++)
		if (named ? g_str_equal(named, apis[i]->name)
		          : g_str_has_suffix(url, apis[i]->path))
			return apis[i];
	if (model->provider)
		return model->provider->api;
	return model->quirks & QUIRK_NEEDS_RESPONSES ? &responses_api : &chat_api;
}

char *
model_base_url(const char *typed, const ModelApi *api)
{
	g_autofree char *url = url_path(typed);
	if (g_str_has_suffix(url, api->path))
		url[strlen(url) - strlen(api->path)] = '\0';
	return g_strconcat(url, strchr(typed, '?'), NULL);
}

char *
model_endpoint(const char *base, const char *path)
{
	g_autofree char *url = url_path(base);
	return g_strconcat(url, path, strchr(base, '?'), NULL);
}

static double
number_or(const json_t *object, const char *key, double fallback)
{
	return json_object_get(object, key) ? field_num(object, key) : fallback;
}

/* A server on loopback that wants a key is most often a proxy for a hosted model. */
static bool
is_remote(const Model *model)
{
	const json_t *remote = json_object_get(model->options, "remote");
	return remote ? json_is_true(remote)
	              : !http_is_loopback(model->url) || model->key ||
	        model->quirks & QUIRK_HOSTED_ONLY;
}

static void
set_prices(Model *model, const json_t *listed)
{
	const json_t *own = json_object_get(model->options, "price");
	const json_t *price = own ?: listed;
	bool guess = model->price_is_guess = !price && is_remote(model);
	model->input_price = number_or(price, "input", guess ? CAUTIOUS_INPUT_PRICE : 0);
	model->output_price =
	    number_or(price, "output", guess ? CAUTIOUS_OUTPUT_PRICE : 0);
	model->long_prompt = field_int(price, "long_prompt");
	model->long_rate = number_or(price, "long_rate", 1);

	/* Where the discount is not known, a budget is safer without it. */
	double usual = field_num(listed, "input");
	double read_rate = usual > 0 ? number_or(listed, "cache_read", usual) / usual : 1;
	model->cache_read_price =
	    number_or(price, "cache_read", model->input_price * read_rate);
	model->cache_write_price =
	    number_or(price, "cache_write", model->input_price * CACHE_WRITE_RATE);
}

/* Compaction leaves a quarter of the window free, so the default is no more than that. */
static void
set_window(Model *model, gint64 window)
{
	model->window = window;
	model->max_tokens = (gint64)number_or(model->options, "max_tokens",
	    CLAMP(window / 8, MIN(window / 4, REASONING_TOKENS), DEFAULT_MAX_TOKENS));
}

Model *
model_new(json_t *options, int root)
{
	Model *model = g_new0(Model, 1);
	const Provider *provider = model->provider = choose_provider(options);
	model->options = json_incref(options);
	model->name = g_strdup(field_str(options, "name"));
	model->quirks =
	    (provider ? provider->quirks : 0) | provider_family_quirks(model->name);
	model->api = choose_api(model);
	model->url = model_base_url(field_str(options, "url")
	        ?: provider ? provider->url
	                    : "",
	    model->api);

	/* Unless it is named, a provider's key goes to that provider alone. */
	model->key = g_strdup(field_str(options, "key"));
	if (!model->key && provider &&
	    (field_str(options, "provider") || g_str_equal(model->url, provider->url)))
		model->key = g_strdup(provider->key);

	g_autoptr(json_t) listed =
	    prices_find(root, provider ? provider->name : NULL, model->name);
	set_prices(model, listed);
	set_window(model,
	    (gint64)number_or(
	        options, "window", number_or(listed, "window", DEFAULT_WINDOW)));
	model->timeout = duration_or(field_str(options, "timeout"), DEFAULT_TIMEOUT);
	model->idle_timeout =
	    duration_or(field_str(options, "idle_timeout"), DEFAULT_IDLE_TIMEOUT);
	return model;
}

void
model_free(Model *model)
{
	json_decref(model->options);
	g_free(model->url);
	g_free(model->name);
	g_free(model->key);
	g_free(model);
}

double
model_cost(const Model *model, const Usage *usage)
{
	if (usage->usd > 0)
		return usage->usd;
	gint64 fresh = MAX(usage->input - usage->cache_read - usage->cache_write, 0);
	double cost = fresh * model->input_price + usage->output * model->output_price +
	    usage->cache_read * model->cache_read_price +
	    usage->cache_write * model->cache_write_price;
	bool is_long = model->long_prompt && usage->input > model->long_prompt;
	return cost * (is_long ? model->long_rate : 1) / 1e6;
}

char *
model_price_warning(const Model *model)
{
	if (!model->price_is_guess || model->quirks & QUIRK_STATES_COST)
		return NULL;
	g_autofree char *name = text_line(model->name, 200);
	return g_strdup_printf(
	    "%s has no known price, so a cautious one is booked: $%d in and $%d out per "
	    "million tokens; give it price: {input: N, output: N}, or remote: false if it "
	    "runs on your own machine",
	    name, CAUTIOUS_INPUT_PRICE, CAUTIOUS_OUTPUT_PRICE);
}

bool
model_adapt(Model *model, const ModelResult *result)
{
	switch (result->status) {
	case MODEL_OVER_LIMIT:
		/* Half the room, so that the next, longer prompt fits too. */
		model->max_tokens = MIN(model->max_tokens,
		    MAX(result->room / 2, MIN(result->room, REASONING_TOKENS / 4)));
		return true;
	case MODEL_BAD_ORDER:
		if (model->quirks & QUIRK_ALTERNATING_ROLES)
			return false;
		model->quirks |= QUIRK_ALTERNATING_ROLES;
		return true;
	case MODEL_TOO_LONG:
		if (result->window && result->window < model->window)
			set_window(model, result->window);
		return false;
	default:
		return false;
	}
}

gint64
model_raised_max_tokens(const Model *model, gint64 cut_at, const Usage *usage)
{
	if (json_object_get(model->options, "max_tokens"))
		return model->max_tokens;
	gint64 room = model->window - usage->input - REMARK_TOKENS;
	return MAX(MIN(MIN(cut_at * 4, RAISED_MAX_TOKENS), room), cut_at);
}
