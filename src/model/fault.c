#include "model/fault.h"

#include <string.h>

typedef struct {
	const char *text; /* in lower case, within a code, a type or the message */
	ModelStatus status;
} ErrorPattern;

static const ErrorPattern patterns[] = {
	{ "insufficient_quota", MODEL_LOCKED_OUT },
	{ "credit_balance_exhausted", MODEL_LOCKED_OUT },
	{ "spend_limit_", MODEL_LOCKED_OUT },
	{ "usage_limit_exceeded", MODEL_LOCKED_OUT },
	{ "credit balance is too low", MODEL_LOCKED_OUT },
	{ "reached your specified", MODEL_LOCKED_OUT },
	{ "invalid_api_key", MODEL_LOCKED_OUT },
	{ "valid api key", MODEL_LOCKED_OUT },
	{ "api key not valid", MODEL_LOCKED_OUT },
	{ "authentication_error", MODEL_LOCKED_OUT },
	{ "billing_error", MODEL_LOCKED_OUT },
	{ "permission_error", MODEL_LOCKED_OUT },
	{ "model_not_found", MODEL_LOCKED_OUT },
	{ "not a valid model", MODEL_LOCKED_OUT },
	{ "does not support tools", MODEL_LOCKED_OUT },
	{ "--enable-auto-tool-choice", MODEL_LOCKED_OUT },
	{ "--jinja", MODEL_LOCKED_OUT },

	/* Before the next group: a rate limit may speak of too many tokens. */
	{ "rate_limit", MODEL_UNAVAILABLE },
	{ "overloaded_error", MODEL_UNAVAILABLE },

	{ "context_length_exceeded", MODEL_TOO_LONG },
	{ "exceed_context_size", MODEL_TOO_LONG },
	{ "prompt is too long", MODEL_TOO_LONG },
	{ "context length", MODEL_TOO_LONG },
	{ "context window", MODEL_TOO_LONG },
	{ "context limit", MODEL_TOO_LONG },
	{ "exceeds the maximum number of tokens", MODEL_TOO_LONG },

	{ "image_dimensions_too_large", MODEL_BAD_MEDIA },
	{ "media_processing_failed", MODEL_BAD_MEDIA },
	{ "image_parse_error", MODEL_BAD_MEDIA },
	{ "invalid_image", MODEL_BAD_MEDIA },

	{ "bound to a different conversation", MODEL_BAD_REASONING },
	{ "`thinking`", MODEL_BAD_REASONING },
	{ "invalid_encrypted_content", MODEL_BAD_REASONING },
	{ "item with id", MODEL_BAD_REASONING },
	{ "provided without its", MODEL_BAD_REASONING },
	{ "thought_signature", MODEL_BAD_REASONING },
	{ "thought signature", MODEL_BAD_REASONING },

	{ "content_policy_violation", MODEL_REFUSED },
	{ "content_filter", MODEL_REFUSED },
	{ "error parsing tool call", MODEL_MALFORMED },
	{ "tool_use_failed", MODEL_MALFORMED },
};

/* A model that cannot see says so with any status, and with no code. */
static const char *const media_words[] = { "image", "pdf", "document", "file", "media",
	"modal", "vision", "invalid message format" };

const json_t *
fault_find(const json_t *body)
{
	if (json_is_array(body))
		body = json_array_get(body, 0);
	const json_t *error = json_object_get(body, "error");
	if (json_is_object(error) || json_string_length(error))
		return error;
	return field_is(body, "type", "error") || field_is(body, "object", "error")
	    ? body
	    : NULL;
}

const char *
fault_message(const json_t *error)
{
	return json_is_string(error) ? json_string_value(error)
	                             : field_str(error, "message");
}

/* The status that an error inside a 200 would have had on its own. */
static long
implied_status(const json_t *error)
{
	if (field_int(error, "code") >= 400)
		return field_int(error, "code");
	return field_is(error, "type", "invalid_request_error") ? 400 : 500;
}

static ModelStatus
by_http_status(long status, bool media)
{
	if (status == 408 || status == 409 || status == 429 || status >= 500)
		return MODEL_UNAVAILABLE;
	if (status == 413)
		return media ? MODEL_BAD_MEDIA : MODEL_TOO_LONG;
	/* A redirect, a 404 or a 405 is a wrong url or name, for every request. */
	if (status < 400 || (status >= 401 && status <= 405) || status == 407)
		return MODEL_LOCKED_OUT;
	return MODEL_REJECTED;
}

ModelStatus
fault_status(long http_status, const json_t *error, bool media)
{
	g_autofree char *whole = error ? json_to_text(error) : g_strdup("");
	g_autofree char *text = g_ascii_strdown(whole, -1);
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (strstr(text, patterns[i].text))
			return patterns[i].status;

	long status = http_status == 200 ? implied_status(error) : http_status;
	if (media && (status == 400 || status == 404 || status == 422 || status == 500))
		for (size_t i = 0; i < G_N_ELEMENTS(media_words); i++)
			if (strstr(text, media_words[i]))
				return MODEL_BAD_MEDIA;
	return by_http_status(status, media);
}
