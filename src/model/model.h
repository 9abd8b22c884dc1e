/*
 * model.h - ask a model, whichever API it speaks.
 *
 * A conversation is an array of turns, which are records of the transcript:
 *
 *	{"type": "input",  "text", "media": [{"type", "path"}]}
 *	{"type": "reply",  "text", "calls": [{"id", "name", "args"}],
 *	                   "api", "model", "raw"}
 *	{"type": "result", "id", "text", "error": true, "media"}
 *
 * Each call is followed by its result before the next input or reply. Other
 * members are ignored. "raw" is the reply as its API gave it, and goes back
 * unchanged to the same api and model; any other, or a reply without it, gets
 * "text" and "calls". So the same turns always give the same bytes, and more
 * turns only extend them. A reply with no text and no call is left out.
 */
#pragma once

#include "base/json.h"
#include "sys/http.h"

typedef struct ModelApi ModelApi;

typedef struct {
	const ModelApi *api;
	char *url;
	char *name;
	char *key; /* a secret's name, or NULL */
	bool priced;
	double input_price, output_price; /* USD per million tokens */
	double cache_read_price, cache_write_price;
	gint64 long_prompt; /* if not 0, a longer prompt costs several times as much */
	gint64 window;      /* tokens */
	gint64 max_tokens;
	GTimeSpan timeout;      /* for a whole call */
	GTimeSpan idle_timeout; /* for the reply to grow */
	json_t *options;        /* the mapping that it was read from */
} Model;

/* The schema of a mapping that describes a model, as text for yaml_check(). */
extern const char model_schema[];

/* From a checked mapping. Known models have a default price and window. */
Model *model_new(json_t *options);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* What comes before the turns, frozen, with its wire forms kept for reuse. */
typedef struct Prompt Prompt;

/* tools is an array of {name, description, parameters}, or NULL. */
Prompt *prompt_new(const char *system, json_t *tools);
Prompt *prompt_ref(Prompt *prompt);
void prompt_unref(Prompt *prompt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prompt, prompt_unref)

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
	MODEL_REJECTED,      /* any other fault of this request */
} ModelStatus;

typedef struct {
	gint64 input; /* the whole prompt, the next two included */
	gint64 cache_read, cache_write;
	gint64 output;
} Usage;

typedef struct {
	ModelStatus status;
	json_t *reply;     /* a turn, if MODEL_OK; "more": true asks for another call */
	const char *error; /* for a person, unless MODEL_OK */
	GTimeSpan retry_after;
	Usage usage; /* estimated, if the server gave none for what it made */
} ModelResult;

typedef struct ModelCall ModelCall;

/* Called once, never from within model_call(). The call ends with it. */
typedef void ModelDone(const ModelResult *result, void *data);

/*
 * Sends a body from model_request(). key may be NULL. model need not outlive
 * the call. The reply's calls have ids that are unique in the conversation, and
 * objects as "args".
 */
ModelCall *model_call(Http *http, const Model *model, const char *key, GBytes *body,
    ModelDone *done, void *data);

/* done is not called. */
void model_cancel(ModelCall *call);

/* In USD; 0 if the price is unknown. */
double model_cost(const Model *model, const Usage *usage);
