#include "model/fault.h"

#include <string.h>

#include "base/text.h"

/* A reply needs this many tokens to be of any use. */
#define LEAST_ROOM 512

/* A smaller window is not believed: every step would then be followed by a compaction. */
#define LEAST_WINDOW 8000

typedef struct {
	const char *pattern; /* for the error's JSON, in lower case */
	ModelStatus status;
	const char *remedy;
} ErrorPattern;

/* The first that matches decides. */
/* clang-format off */
static const ErrorPattern patterns[] = {
	/* One conversation is stopped, often with a 403, and must not be sent again. */
	{ "_policy_violation|(bio|cyber)_policy|invalid_prompt|content_filter|"
	  "responsibleaipolicy|requires moderation|input was flagged|\"reasons\":\\[|"
	  "content exists risk|violates usage guidelines|data_inspection_failed",
	  MODEL_REFUSED, NULL },

	{ "anthropic-workspace-id", MODEL_LOCKED_OUT,
	  "under the model, set headers: {anthropic-workspace-id: ID}, or use a key of one workspace" },
	{ "use /v1/responses|only supported in v1/responses", MODEL_LOCKED_OUT,
	  "under the model, set api: responses" },
	{ "use .?max_completion_tokens", MODEL_LOCKED_OUT,
	  "under the model, set api: responses, or max_tokens_field: max_completion_tokens" },
	{ "does not support tools|support tool use|--enable-auto-tool-choice|--jinja",
	  MODEL_LOCKED_OUT, "it needs a model and a server that can call tools" },
	{ "(unsupported|not support).{0,80}(effort|thinking\")|effort.{0,40}not supported",
	  MODEL_LOCKED_OUT, "change or remove effort: under the model" },
	{ "insufficient_quota|credit_balance_exhausted|spend_limit_|usage_limit_exceeded|"
	  "credit balance is too low|reached your specified|exceeded_current_quota|"
	  "invalid_api_key|valid api key|api key not valid|incorrect api key|api key expired|"
	  "authentication_error|billing_error|permission_error|location is not supported|"
	  "model_not_found|model_decommissioned|not a valid model|invalid_model|"
	  "model not (exist|found)|unsupported_parameter",
	  MODEL_LOCKED_OUT, NULL },

	/* Before the next group: a rate limit may speak of too many tokens. */
	{ "rate_limit|overloaded_error", MODEL_UNAVAILABLE, NULL },

	{ "context_length_exceeded|exceed_context_size|context (length|window|limit|size)|"
	  "(prompt|input) (is )?too long|maximum (prompt|input|allowed input) length|"
	  "exceeded model token limit|exceeds the maximum number of tokens|prompt exceeds max|"
	  "reduce the length of the messages|range of input length|input tokens exceed|"
	  "prompt token count of \\d+ exceeds|`inputs` tokens \\+",
	  MODEL_TOO_LONG, NULL },

	{ "image_dimensions_too_large|media_processing_failed|image_parse_error|invalid_image",
	  MODEL_BAD_MEDIA, NULL },

	{ "bound to a different conversation|`thinking`|invalid_encrypted_content|item with id|"
	  "provided without its|thought.signature",
	  MODEL_BAD_REASONING, NULL },

	{ "error parsing tool call|tool_use_failed|failed to parse (tool call|input at pos)",
	  MODEL_MALFORMED, NULL },

	{ "role 'user' after role|roles must alternate", MODEL_BAD_ORDER, NULL },

	{ "tools(\\.|\\[|\",)\\d|function_?declarations\\[\\d|invalid_function_parameters|input_schema|"
	  "schema for (function|tool)|schema conversion failed|(parse|parsing|compile) grammar",
	  MODEL_BAD_TOOL, NULL },
};

static const struct {
	const char *pattern; /* for a stop reason */
	ModelStatus status;
	const char *words;
} stop_reasons[] = {
	{ "^(max_(output_)?tokens|length)$", MODEL_CUT_OFF, "the reply was cut off at max_tokens" },
	{ "^(model_context_window_exceeded|model_length)$", MODEL_TOO_LONG,
	  "the reply was cut off at the end of the model's window" },
	{ "^schema_enforcement_failed$", MODEL_MALFORMED,
	  "the reply does not follow the tools' schemas" },
	{ "malformed|unexpected_tool_call|function_call_filter", MODEL_MALFORMED,
	  "the server could not read the model's call" },
	{ "^(refusal|content_filter|safety|recitation|prohibited_content|blocklist|spii|"
	  "sensitive|guardrail_intervened)", MODEL_REFUSED, NULL },
	{ "^server_timeout$", MODEL_UNAVAILABLE, "the server ran out of time" },
	{ "^insufficient_system_resource$", MODEL_UNAVAILABLE, "the server is too busy" },
	{ "^(error|network_error|abort)$", MODEL_UNAVAILABLE, "the server failed during the reply" },
};
/* clang-format on */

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

char *
fault_message(const json_t *error)
{
	if (json_is_string(error))
		return g_strdup(json_string_value(error));
	const char *message = field_str(error, "message");
	/* OpenRouter's own words are then only "Provider returned error". */
	const char *upstream = field_str(json_object_get(error, "metadata"), "raw");
	return message ? g_strconcat(message, upstream ? ": " : NULL, upstream, NULL)
	               : NULL;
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
	if (status == 403)
		return MODEL_FORBIDDEN;
	/* A redirect, a 404 or a 405 is a wrong url or name, for every request. */
	if (status < 400 || (status >= 401 && status <= 405) || status == 407)
		return MODEL_LOCKED_OUT;
	return MODEL_REJECTED;
}

/* The last group of pattern that took part in its match, or NULL. */
static char *
capture(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	return g_regex_match(regex, text, 0, &match)
	    ? g_match_info_fetch(match, g_match_info_get_match_count(match) - 1)
	    : NULL;
}

static gint64
capture_number(const char *pattern, const char *text, gint64 otherwise)
{
	g_autofree char *digits = capture(pattern, text);
	return digits ? MIN(g_ascii_strtoll(digits, NULL, 10), G_MAXINT32) : otherwise;
}

static json_t *
parse_request(GBytes *request)
{
	return json_from_text(
	    g_bytes_get_data(request, NULL), g_bytes_get_size(request), NULL);
}

static bool
has_media(GBytes *request)
{
	static const char *const marks[] = { "\"type\":\"base64\"", "\":\"data:image/",
		"\":\"data:application/pdf" };
	gsize size = 0;
	const void *bytes = g_bytes_get_data(request, &size);
	for (size_t i = 0; size && i < G_N_ELEMENTS(marks); i++)
		if (memmem(bytes, size, marks[i], strlen(marks[i])))
			return true;
	return false;
}

/* The offered tool that an error names or numbers, or NULL. */
static char *
find_tool(const char *text, GBytes *request)
{
	g_autoptr(json_t) body = parse_request(request);
	g_autofree char *named = capture("(?:function|tool) \\\\*['\"`]([\\w-]+)", text);
	gint64 index = capture_number("function_?declarations\\[(\\d+)", text,
	    capture_number("tools(?:\\.|\\[|\",)(\\d+)", text, -1));
	const char *numbered = NULL;
	size_t i;
	json_t *tool;
	json_array_foreach(json_object_get(body, "tools"), i, tool) {
		const char *name =
		    field_str(json_object_get(tool, "function") ?: tool, "name");
		if (name && named && g_ascii_strcasecmp(name, named) == 0)
			return g_strdup(name);
		numbered = (gint64)i == index ? name : numbered;
	}
	return g_strdup(numbered);
}

/* About how many of a prompt's tokens no compaction could save: tools and system. */
static gint64
fixed_tokens(const json_t *body, size_t size, gint64 prompt)
{
	const json_t *turns =
	    json_object_get(body, "messages") ?: json_object_get(body, "input");
	size_t variable = 0, i;
	json_t *turn;
	json_array_foreach(turns, i, turn) {
		g_autofree char *text = json_to_text(turn);
		variable += field_is(turn, "role", "system") ? 0 : strlen(text);
	}
	return prompt - (gint64)((double)prompt * (double)variable / (double)size);
}

/*
 * Reads an error that puts a number on max_tokens: the model's own limit, the credit that
 * is left, or an account's tokens per minute, which count the prompt and max_tokens.
 */
static bool
read_token_limit(const char *text, GBytes *request, Fault *fault)
{
	gint64 limit =
	    capture_number("request too large.*?limit:? (\\d+), requested", text, 0);
	gint64 room = capture_number(
	    "can only afford (\\d+)|supports at most (\\d+) (?:completion|output)|"
	    "max_tokens: \\d+ > (\\d+)|valid range of max_tokens is \\[1, (\\d+)|"
	    "max_\\w*tokens.{0,60}?(?:less than or equal to|<=) .?(\\d{3,})",
	    text, 0);
	if (!limit && !room)
		return false;
	g_autoptr(json_t) body = parse_request(request);
	gint64 sent = field_int(body, "max_tokens") +
	    field_int(body, "max_completion_tokens") +
	    field_int(body, "max_output_tokens");
	gint64 requested = capture_number("requested:? ~?(\\d+)", text, 0);
	gint64 prompt = requested > sent ? requested - sent : requested;
	room = limit ? limit - prompt : room;

	if (room >= LEAST_ROOM && room < sent)
		*fault = (Fault){ MODEL_OVER_LIMIT, .room = room };
	else if (!limit)
		return false;
	else if (limit - fixed_tokens(body, g_bytes_get_size(request), prompt) >
	        2L * LEAST_ROOM &&
	    room < LEAST_ROOM)
		*fault = (Fault){ MODEL_TOO_LONG, .window = limit };
	else
		*fault = (Fault){
			MODEL_LOCKED_OUT,
			.remedy =
			    "no request fits the account's tokens per minute, so raise that limit or offer fewer tools"
		};
	return true;
}

static gint64
named_window(const char *text)
{
	gint64 window = capture_number(
	    "\"n_ctx\":(\\d+)|maximum (?:context|prompt) length (?:is|of) (\\d+)|"
	    "> (\\d+) maximum|token limit: (\\d+)|context size \\((\\d+) tokens",
	    text, 0);
	return window >= LEAST_WINDOW ? window : 0;
}

/* Leaves out what an error quotes of the conversation, which could say anything. */
static char *
searchable_text(const json_t *error)
{
	g_autoptr(json_t) own = json_deep_copy(error);
	json_object_del(own, "failed_generation");
	json_object_del(json_object_get(own, "metadata"), "flagged_input");
	g_autofree char *whole = own ? json_to_text(own) : g_strdup("");
	g_autofree char *start = text_clip(whole, 16384, NULL);
	return g_ascii_strdown(start, -1);
}

Fault
fault_read(long http_status, const json_t *error, GBytes *request)
{
	g_autofree char *text = searchable_text(error);
	Fault fault = { 0 };
	if (read_token_limit(text, request, &fault))
		return fault;
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		if (!g_regex_match_simple(patterns[i].pattern, text, 0, 0))
			continue;
		ModelStatus status = patterns[i].status;
		return (Fault){ status, patterns[i].remedy,
			.tool =
			    status == MODEL_BAD_TOOL ? find_tool(text, request) : NULL,
			.window = status == MODEL_TOO_LONG ? named_window(text) : 0 };
	}

	bool media = has_media(request);
	long status = http_status == 200 ? implied_status(error) : http_status;
	if (media && (status == 400 || status == 404 || status == 422 || status == 500))
		for (size_t i = 0; i < G_N_ELEMENTS(media_words); i++)
			if (strstr(text, media_words[i]))
				return (Fault){ .status = MODEL_BAD_MEDIA };
	return (Fault){ .status = by_http_status(status, media) };
}

ModelStatus
fault_of_stop(const char *reason, const char **words)
{
	/* These end nearly every reply, which is spared the patterns. */
	if (text_is_among(reason, "stop tool_calls end_turn tool_use completed"))
		return MODEL_OK;
	for (size_t i = 0; i < G_N_ELEMENTS(stop_reasons); i++)
		if (g_regex_match_simple(
		        stop_reasons[i].pattern, reason, G_REGEX_CASELESS, 0)) {
			*words = stop_reasons[i].words;
			return stop_reasons[i].status;
		}
	return MODEL_OK;
}
