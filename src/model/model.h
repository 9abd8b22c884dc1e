/*
 * model.h - ask a model, whichever API it speaks.
 *
 * A conversation is an array of turns, which are records of the transcript:
 *
 *	{"type": "input",  "text", "media": [{"type", "path"}]}
 *	{"type": "reply",  "text", "calls": [{"id", "name", "args", "wire_id"}],
 *	                   "api", "model", "raw"}
 *	{"type": "result", "id", "text", "error": true, "media"}
 *
 * Each call is followed by its result before the next input or reply. Other
 * members are ignored. "raw" is the reply as its API gave it, and goes back
 * unchanged to the same api and model; any other, or a reply without it, gets
 * "text" and "calls". So the same turns always give the same bytes, and more
 * turns only extend them. A reply with no text and no call is left out.
 * "wire_id" is the id that a call has in "raw", where that is not its "id".
 */
#pragma once

#include "base/secrets.h"
#include "sys/http.h"

typedef struct ModelApi ModelApi;
typedef struct Provider Provider;

typedef struct {
	const ModelApi *api;
	const Provider *provider; /* or NULL */
	unsigned quirks;          /* see provider.h */
	char *url;
	char *name;
	char *key; /* a secret's name, or NULL */
	bool price_is_guess;
	double input_price, output_price; /* USD per million tokens */
	double cache_read_price, cache_write_price;
	gint64 long_prompt; /* if not 0, a longer prompt costs long_rate times as much */
	double long_rate;
	gint64 window; /* tokens */
	gint64 max_tokens;
	GTimeSpan timeout;      /* for a whole call */
	GTimeSpan idle_timeout; /* for the reply to grow */
	json_t *options;        /* the mapping that it was read from */
} Model;

/* The schema of a mapping that describes a model, as text for yaml_check(). */
extern const char model_schema[];

/* What that schema cannot check. The error starts with path, for yaml_blame(). */
bool model_check(const json_t *options, const char *path, GError **err);

/* From a checked mapping. root is the desk, for its prices; or -1. */
Model *model_new(json_t *options, int root);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* What comes before the turns, frozen, with its wire forms kept for reuse. */
typedef struct Prompt Prompt;

/* tools is an array of {name, description, parameters}, or NULL. */
Prompt *prompt_new(const char *system, json_t *tools);
Prompt *prompt_ref(Prompt *prompt);
void prompt_unref(Prompt *prompt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prompt, prompt_unref)

/* Its tools, borrowed; or NULL. */
const json_t *prompt_tools(const Prompt *prompt);

/* The same prompt, less the tools that are keys of names. */
Prompt *prompt_without(Prompt *prompt, const json_t *names);

/* Gives the arguments of a reply's calls their true names; see parameters.h. */
void prompt_restore_names(const Prompt *prompt, json_t *reply);

/*
 * The request's body. Media are read from their paths under root; a remark takes
 * the place of one that cannot be sent.
 */
GBytes *model_request(const Model *model, Prompt *prompt, const json_t *turns, int root);

typedef enum {
	MODEL_OK,
	MODEL_UNAVAILABLE,   /* down, busy, late or broken off: try again later */
	MODEL_MALFORMED,     /* the reply makes no sense: ask again */
	MODEL_CUT_OFF,       /* it ran out of output tokens */
	MODEL_REFUSED,       /* it declines to answer */
	MODEL_TOO_LONG,      /* the request does not fit its window */
	MODEL_BAD_MEDIA,     /* an image or document was rejected */
	MODEL_BAD_REASONING, /* replayed reasoning was rejected: drop every "raw" */
	MODEL_LOCKED_OUT,    /* a bad key, an empty account, an unknown model */
	MODEL_FORBIDDEN,     /* a bare 403: the key's fault, or this conversation's */
	MODEL_BAD_TOOL,      /* a tool's schema was rejected */
	MODEL_OVER_LIMIT,    /* max_tokens is more than the model or the account allows */
	MODEL_BAD_ORDER,     /* its template wants user and assistant to alternate */
	MODEL_REJECTED,      /* any other fault of this request */
} ModelStatus;

typedef struct {
	gint64 input; /* the whole prompt, the next two included */
	gint64 cache_read, cache_write;
	gint64 output;
	double usd; /* the cost that the provider states, or 0 */
} Usage;

typedef struct {
	ModelStatus status;
	json_t *reply;     /* a turn, if MODEL_OK; "more": true asks for another call */
	const char *error; /* for a person, unless MODEL_OK */
	GTimeSpan retry_after;
	Usage usage; /* estimated, if the server gave none for what it made */

	/* What an error names, if it does. */
	const char *tool; /* MODEL_BAD_TOOL */
	gint64 room;      /* MODEL_OVER_LIMIT: the max_tokens that would pass */
	gint64 window;    /* MODEL_TOO_LONG */
} ModelResult;

typedef struct ModelCall ModelCall;

/* Called once, never from within model_call(). The call ends with it. */
typedef void ModelDone(const ModelResult *result, void *data);

/* A request's headers, with their secrets. Fails if one of those is not set. */
GStrv model_headers(const Model *model, Secrets *secrets, GError **err);

/*
 * Sends a body from model_request(). Neither model nor headers need outlive
 * the call. The reply's calls have ids that are unique in the conversation, and
 * objects as "args".
 */
ModelCall *model_call(Http *http, const Model *model, GStrv headers, GBytes *body,
    ModelDone *done, void *data);

/* Has hear called with each piece of the reply's text, as it arrives. */
typedef void ModelWords(const char *bytes, size_t size, void *data);
void model_on_words(ModelCall *call, ModelWords *hear, void *data);

/* done is not called. */
void model_cancel(ModelCall *call);

/* In USD. */
double model_cost(const Model *model, const Usage *usage);

/* "PROBLEM; REMEDY" if its cost can only be guessed; else NULL. */
char *model_price_warning(const Model *model);

/* Learns from a failure. True if the request should be made anew, and sent again. */
bool model_adapt(Model *model, const ModelResult *result);

/* The max_tokens for another try, after a reply was cut off at cut_at. */
gint64 model_raised_max_tokens(const Model *model, gint64 cut_at, const Usage *usage);
