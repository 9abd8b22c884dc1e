#include "model/model.h"

#include <string.h>

#include "base/clock.h"
#include "model/api.h"

#define DEFAULT_WINDOW 128000
#define DEFAULT_MAX_TOKENS 16384
#define DEFAULT_TIMEOUT (10 * G_TIME_SPAN_MINUTE)
#define DEFAULT_IDLE_TIMEOUT (5 * G_TIME_SPAN_MINUTE)

/* Anthropic's rates for caching and long prompts, as multiples of the usual price. */
#define CACHE_READ_RATE 0.1
#define CACHE_WRITE_RATE 1.25
#define LONG_PROMPT_RATE 5

/* GPT models take longer prompts than this, but at higher prices. */
#define GPT_WINDOW 272000

/* clang-format off */
const char model_schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"required": ["name"],
	"properties": {
		"api": {"enum": ["anthropic", "openai", "responses"]},
		"url": {"type": "string", "pattern": "^https?://[^/ ]+[^ ]*$"},
		"name": {"type": "string", "minLength": 1},
		"key": {"type": "string", "minLength": 1, "maxLength": 64},
		"price": {
			"type": "object",
			"additionalProperties": false,
			"required": ["input", "output"],
			"properties": {
				"input": {"type": "number", "minimum": 0},
				"output": {"type": "number", "minimum": 0},
				"cache_read": {"type": "number", "minimum": 0},
				"cache_write": {"type": "number", "minimum": 0}
			}
		},
		"window": {"type": "integer", "minimum": 256, "maximum": 1000000000},
		"max_tokens": {"type": "integer", "minimum": 1, "maximum": 1000000000},
		"max_tokens_field": {"enum": ["max_tokens", "max_completion_tokens"]},
		"effort": {"enum": ["none", "minimal", "low", "medium", "high", "xhigh", "max"]},
		"timeout": {"type": "string", "format": "x-duration"},
		"idle_timeout": {"type": "string", "format": "x-duration"}
	}
});
/* clang-format on */

typedef struct {
	const char *name; /* a dated name starts with it */
	gint64 window;
	double input, output;
	double cache_read_rate;
	gint64 long_prompt;
} KnownModel;

static const KnownModel known_models[] = {
	{ "claude-fable-5-2", 1000000, 8, 40, CACHE_READ_RATE, 0 },
	{ "claude-opus-5-6", 1000000, 4, 20, CACHE_READ_RATE, 0 },
	{ "claude-opus-5-5", 1000000, 4, 20, 0.05, 0 },
	{ "claude-sonnet-5-6", 1000000, 2, 10, CACHE_READ_RATE, 0 },
	{ "claude-sonnet-5-5", 1000000, 2, 10, CACHE_READ_RATE, 0 },
	{ "claude-haiku-5-5", 1000000, 0.1, 0.5, CACHE_READ_RATE, 100000 },
	{ "claude-haiku-4-5", 200000, 1, 5, CACHE_READ_RATE, 0 },
	{ "gpt-6.3-astra", GPT_WINDOW, 8, 40, 0.05, 0 },
	{ "gpt-6.2-astra", GPT_WINDOW, 8, 40, 0.05, 0 },
	{ "gpt-6.2-sol", GPT_WINDOW, 2, 10, 0.05, 0 },
	{ "gpt-6.1-sol", GPT_WINDOW, 2, 10, 0.05, 0 },
	{ "gpt-6.1-terra", GPT_WINDOW, 1, 5, 0.05, 0 },
	{ "gpt-6-astra", GPT_WINDOW, 10, 50, CACHE_READ_RATE, 0 },
	{ "gpt-6-sol", GPT_WINDOW, 2, 10, CACHE_READ_RATE, 0 },
	{ "gpt-6-luna", GPT_WINDOW, 0.1, 0.5, CACHE_READ_RATE, 0 },
};

static const KnownModel *
known_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_models); i++)
		if (g_str_has_prefix(name, known_models[i].name))
			return &known_models[i];
	return NULL;
}

static const ModelApi *
choose_api(const json_t *options)
{
	static const ModelApi *const apis[] = { &anthropic_api, &chat_api,
		&responses_api };
	for (size_t i = 0; i < G_N_ELEMENTS(apis); i++)
		if (field_is(options, "api", apis[i]->name))
			return apis[i];
	if (field_str(options, "url"))
		return &chat_api;
	return g_str_has_prefix(field_str(options, "name"), "claude") ? &anthropic_api
	                                                              : &responses_api;
}

char *
model_base_url(const char *typed, const ModelApi *api)
{
	char *url = g_strdup(typed ? typed : api->url);
	while (g_str_has_suffix(url, "/"))
		url[strlen(url) - 1] = '\0';
	if (g_str_has_suffix(url, api->path))
		url[strlen(url) - strlen(api->path)] = '\0';
	return url;
}

static double
number_or(const json_t *object, const char *key, double fallback)
{
	return json_object_get(object, key) ? field_num(object, key) : fallback;
}

static void
set_prices(Model *model, const json_t *price, const KnownModel *known)
{
	model->priced = price || known;
	model->input_price = number_or(price, "input", known ? known->input : 0);
	model->output_price = number_or(price, "output", known ? known->output : 0);
	model->long_prompt = known && !price ? known->long_prompt : 0;

	/* Where the discount is not known, a budget is safer without it. */
	double read_rate = known ? known->cache_read_rate : 1;
	model->cache_read_price =
	    number_or(price, "cache_read", model->input_price * read_rate);
	model->cache_write_price =
	    number_or(price, "cache_write", model->input_price * CACHE_WRITE_RATE);
}

Model *
model_new(json_t *options)
{
	Model *model = g_new0(Model, 1);
	model->options = json_incref(options);
	model->api = choose_api(options);
	model->name = g_strdup(field_str(options, "name"));
	model->url = model_base_url(field_str(options, "url"), model->api);

	/* Unless it is named, a provider's key goes to that provider alone. */
	model->key = g_strdup(field_str(options, "key"));
	if (!model->key && g_str_equal(model->url, model->api->url))
		model->key = g_strdup(model->api->key);

	const KnownModel *known = known_find(model->name);
	set_prices(model, json_object_get(options, "price"), known);
	model->window =
	    number_or(options, "window", known ? known->window : DEFAULT_WINDOW);
	model->max_tokens =
	    number_or(options, "max_tokens", MIN(DEFAULT_MAX_TOKENS, model->window / 8));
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
	gint64 fresh = MAX(usage->input - usage->cache_read - usage->cache_write, 0);
	double cost = fresh * model->input_price + usage->output * model->output_price +
	    usage->cache_read * model->cache_read_price +
	    usage->cache_write * model->cache_write_price;
	bool is_long = model->long_prompt && usage->input > model->long_prompt;
	return cost * (is_long ? LONG_PROMPT_RATE : 1) / 1e6;
}
