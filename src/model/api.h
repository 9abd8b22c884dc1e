/*
 * api.h - what differs between the model APIs, and what their files share.
 *
 * A request is one JSON object, written from three parts: the settings, the
 * frame, and the items that the turns become. Returned JSON is the caller's.
 */
#pragma once

#include "model/model.h"

/* The length of the ids that we give calls. Mistral takes no other. */
#define SHORT_ID 9

typedef struct ReplyReader ReplyReader;

/* An input or a result, ready for the wire. */
typedef struct {
	json_t *text;     /* never blank */
	json_t *media;    /* the API's parts for its images and documents, or NULL */
	const char *call; /* of a result: the id of its call */
	bool error;
} Content;

/* A request's items, as they are made. */
typedef struct {
	const Model *model;
	json_t *items;
	json_t *held;     /* what the results of a step leave for end_results */
	json_t *wire_ids; /* by id, of the calls that go by another on the wire */
	size_t calls;     /* so far */
} RequestItems;

struct ModelApi {
	const char *name;
	const char *path;       /* after the url */
	const char *key_header; /* up to the key */
	const char *header;     /* one more, or NULL */

	json_t *(*settings)(const Model *model, bool tools);
	json_t *(*tool)(const char *name, const char *description, json_t *parameters);
	/* Either may be NULL. The last member is the array that the items join. */
	json_t *(*frame)(const Model *model, const char *system, json_t *tools);
	json_t *(*media)(const char *type, const char *name, const char *base64);
	void (*input)(RequestItems *draft, const Content *input);
	/* raw is NULL unless this model made the reply. */
	void (*reply)(RequestItems *draft, const json_t *reply, json_t *raw);
	void (*result)(RequestItems *draft, const Content *result);
	/* After a step's last result, if any held something. */
	void (*end_results)(RequestItems *draft);

	/* Whether the event "[DONE]" is enough to show that a reply is whole. */
	bool done_is_whole;
	/* May be NULL. True if an event's name says all that matters of it. */
	bool (*skim)(ReplyReader *reader, const char *name);
	void (*event)(ReplyReader *reader, json_t *event);
	/* Reads the body from a server that does not stream, if that is a reply. */
	void (*unstreamed)(ReplyReader *reader, const json_t *body);
	/* Takes the text and the calls from a stream that is whole; gives "raw". */
	json_t *(*finish)(ReplyReader *reader);
};

extern const ModelApi anthropic_api, chat_api, responses_api;

/* People paste a base with a final slash, or the whole endpoint. */
char *model_base_url(const char *typed, const ModelApi *api);

/* A base and a path, with any query of the base, such as Azure's, at the end. */
char *model_endpoint(const char *base, const char *path);

bool model_check_headers(json_t *headers, const char *path, GError **err);

/* The value of "cache_control". */
json_t *cache_mark(void);

/* A system prompt as one part that is marked for the cache, so threads share it. */
json_t *cached_system(const char *system);

/* The text alone; or, with media, a part of this type and then the media. */
json_t *content_parts(const Content *content, const char *text_type);

json_t *data_url(const char *type, const char *base64);

/* A string that holds the value's JSON. */
json_t *json_as_string(const json_t *value);
