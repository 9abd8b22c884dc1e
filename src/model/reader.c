#include "model/reader.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "model/fault.h"

#define MAX_PARTS 1024
#define MAX_OTHER (4 * MIB)
#define MAX_ERROR 400

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"
#define MAX_NAME 64
/* A shorter id is likely a counter, which starts again with each reply. */
#define MIN_ID 12
/* Mistral takes this length and no other. */
#define OWN_ID 9

typedef struct {
	json_t *object;
	const char *key;
	GString *text;
} JoinedField;

void
reader_fail(ReplyReader *reader, ModelStatus status, const char *format, ...)
{
	if (reader->error)
		return;
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);

	g_autofree char *valid = g_utf8_make_valid(text, -1);
	reader->status = status;
	reader->error = text_line(valid, MAX_ERROR);

	/* A server may echo a key, and half of one could not be redacted later. */
	char *space = strrchr(reader->error, ' ');
	if (space && g_str_has_suffix(space, "…"))
		g_strlcpy(space + 1, "…", sizeof "…");
}

static bool
request_has(const ReplyReader *reader, const char *text)
{
	gsize size = 0;
	const void *bytes = g_bytes_get_data(reader->request, &size);
	return size && memmem(bytes, size, text, strlen(text));
}

static ModelStatus
classify(const ReplyReader *reader, long http_status, const json_t *error)
{
	bool media = request_has(reader, "\"type\":\"base64\"") ||
	    request_has(reader, "\":\"data:image/") ||
	    request_has(reader, "\":\"data:application/pdf");
	return fault_status(http_status, error, media);
}

void
reader_fault(ReplyReader *reader, const json_t *error)
{
	const char *message = fault_message(error);
	reader_fail(reader, classify(reader, 200, error), "%s",
	    message ? message : "the server reports an error");
}

void
reader_stop(ReplyReader *reader, const char *reason)
{
	static const char cut_off[] = "the reply was cut off at max_tokens";
	static const char refused[] = "the model declines to answer";
	static const struct {
		const char *reason;
		ModelStatus status;
		const char *words;
	} failures[] = {
		{ "max_tokens", MODEL_CUT_OFF, cut_off },
		{ "max_output_tokens", MODEL_CUT_OFF, cut_off },
		{ "length", MODEL_CUT_OFF, cut_off },
		{ "refusal", MODEL_REFUSED, refused },
		{ "content_filter", MODEL_REFUSED, refused },
		{ "model_context_window_exceeded", MODEL_TOO_LONG,
		    "the reply was cut off at the end of the model's window" },
		{ "schema_enforcement_failed", MODEL_MALFORMED,
		    "the reply does not follow the tools' schemas" },
		{ "server_timeout", MODEL_UNAVAILABLE, "the server ran out of time" },
		{ "insufficient_system_resource", MODEL_UNAVAILABLE,
		    "the server is too busy" },
		{ "error", MODEL_UNAVAILABLE, "the server failed during the reply" },
	};
	for (size_t i = 0; reason && i < G_N_ELEMENTS(failures); i++)
		if (g_str_equal(failures[i].reason, reason))
			reader_fail(reader, failures[i].status, "%s", failures[i].words);
}

static GString *
join_text(ReplyReader *reader, json_t *object, const char *key)
{
	for (guint i = reader->joins->len; i-- > 0;) {
		const JoinedField *join = &g_array_index(reader->joins, JoinedField, i);
		if (join->object == object && g_str_equal(join->key, key))
			return join->text;
	}
	JoinedField join = { json_incref(object), key,
		g_string_new(field_str(object, key)) };
	g_array_append_val(reader->joins, join);
	return join.text;
}

void
reader_join(ReplyReader *reader, json_t *object, const char *key, const json_t *fragment)
{
	if (!json_is_string(fragment))
		return;
	g_string_append(join_text(reader, object, key), json_string_value(fragment));
	reader->made += json_string_length(fragment);
}

static void
join_clear(void *data)
{
	JoinedField *join = data;
	json_decref(join->object);
	g_string_free(join->text, TRUE);
}

void
reader_add_text(ReplyReader *reader, const char *text)
{
	if (!text_is_blank(text))
		g_string_append(
		    g_string_append(reader->text, reader->text->len ? "\n\n" : ""), text);
}

static bool
id_is_usable(const ReplyReader *reader, const char *id)
{
	size_t length = id ? strlen(id) : 0;
	if (length < MIN_ID || length > MAX_NAME || strspn(id, NAME_CHARACTERS) < length)
		return false;
	for (size_t i = 0; i < json_array_size(reader->calls); i++)
		if (field_is(json_array_get(reader->calls, i), "id", id))
			return false;
	return !request_has(reader, id);
}

static json_t *
parse_arguments(json_t *arguments, GError **err)
{
	if (!arguments || json_is_null(arguments))
		return json_object();
	if (!json_is_string(arguments))
		return json_incref(arguments);
	const char *text = json_string_value(arguments);
	if (!json_fits(text, strlen(text))) {
		fail(err, EX_DATAERR, "more than %d values", JSON_MOST_VALUES);
		return NULL;
	}
	return text_is_blank(text) ? json_object()
	                           : json_from_text(text, strlen(text), err);
}

json_t *
reader_add_call(ReplyReader *reader, json_t *call, const char *id_key, json_t *function,
    json_t *arguments)
{
	if (text_is_blank(field_str(function, "name"))) {
		reader_fail(reader, MODEL_MALFORMED, "a call names no tool");
		return NULL;
	}
	g_autofree char *name = g_strndup(field_str(function, "name"), MAX_NAME);
	field_set_str(function, "name", g_strcanon(name, NAME_CHARACTERS, '_'));

	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) args = parse_arguments(arguments, &err);
	if (!json_is_object(args)) {
		reader_fail(reader, MODEL_MALFORMED,
		    "the arguments of the call to %s must be a JSON object%s%s", name,
		    err ? ": " : "", err ? err->message : "");
		return NULL;
	}
	if (!id_is_usable(reader, field_str(call, id_key))) {
		g_autofree char *id = id_random(OWN_ID);
		field_set_str(call, id_key, id);
	}
	json_array_append_new(reader->calls,
	    json_pack(
	        "{ss ss sO}", "id", field_str(call, id_key), "name", name, "args", args));
	return args;
}

void
reader_add_written_call(
    ReplyReader *reader, json_t *call, const char *id_key, json_t *function)
{
	json_t *arguments = json_object_get(function, "arguments");
	const json_t *args = reader_add_call(reader, call, id_key, function, arguments);
	if (args && text_is_blank(json_string_value(arguments)))
		json_object_set_new(function, "arguments", json_as_string(args));
}

static bool
has_too_many_parts(const ReplyReader *reader)
{
	return reader->joins->len > MAX_PARTS ||
	    json_array_size(reader->items) > MAX_PARTS;
}

static void
on_event(const char *name, const char *data, size_t size, void *user)
{
	ReplyReader *reader = user;
	if (reader->ended ||
	    (*name && reader->api->skim && reader->api->skim(reader, name)))
		return;
	if (g_str_equal(data, "[DONE]")) {
		reader->whole =
		    reader->whole || (reader->api->done_is_whole && reader->made);
		reader->ended = true;
		return;
	}

	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) event = json_from_outside(data, size, &err);
	if (!event)
		reader_fail(
		    reader, MODEL_MALFORMED, "an event of the reply: %s", err->message);
	else if (fault_find(event))
		reader_fault(reader, fault_find(event));
	else if (has_too_many_parts(reader))
		reader_fail(
		    reader, MODEL_MALFORMED, "the reply has over %d parts", MAX_PARTS);
	else {
		reader->api->event(reader, event);
		return;
	}
	reader->ended = true;
}

ReplyReader *
reader_new(const Model *model, GBytes *request)
{
	ReplyReader *reader = g_new(ReplyReader, 1);
	*reader = (ReplyReader){
		.items = json_array(),
		.rest = json_object(),
		.api = model->api,
		.model = g_strdup(model->name),
		.window = model->window,
		.request = g_bytes_ref(request),
		.sse = sse_new(on_event, reader),
		.other = g_string_new(NULL),
		.joins = g_array_new(FALSE, FALSE, sizeof(JoinedField)),
		.text = g_string_new(NULL),
		.calls = json_array(),
	};
	g_array_set_clear_func(reader->joins, join_clear);
	return reader;
}

void
reader_free(ReplyReader *reader)
{
	json_decref(reader->items);
	json_decref(reader->rest);
	g_free(reader->model);
	g_bytes_unref(reader->request);
	sse_free(reader->sse);
	g_string_free(reader->other, TRUE);
	g_array_unref(reader->joins);
	g_string_free(reader->text, TRUE);
	json_decref(reader->calls);
	json_decref(reader->reply);
	g_free(reader->error);
	g_free(reader);
}

void
reader_feed(ReplyReader *reader, const char *bytes, size_t size)
{
	sse_feed(reader->sse, bytes, size);
	if (!sse_began(reader->sse))
		g_string_append_len(
		    reader->other, bytes, MIN(size, MAX_OTHER - reader->other->len));
}

/* For a body that is no stream: an error in JSON, a whole reply, or a proxy's page. */
static void
read_other(ReplyReader *reader, long http_status)
{
	const GString *other = reader->other;
	g_autoptr(json_t) body = json_from_outside(other->str, other->len, NULL);
	const json_t *error = fault_find(body);
	if (http_status != 200) {
		const char *message = fault_message(error ? error : body);
		reader_fail(reader, classify(reader, http_status, error ? error : body),
		    "HTTP %ld%s%s", http_status, other->len ? ": " : "",
		    message ? message : other->str);
	} else if (error) {
		reader_fault(reader, error);
	} else if (body) {
		reader->api->unstreamed(reader, body);
		reader->made = reader->whole ? other->len : 0;
		if (has_too_many_parts(reader))
			reader->whole = false;
	}
}

static void
make_reply(ReplyReader *reader)
{
	for (guint i = 0; i < reader->joins->len; i++) {
		const JoinedField *join = &g_array_index(reader->joins, JoinedField, i);
		field_set_str(join->object, join->key, join->text->str);
	}
	g_autoptr(json_t) raw = reader->api->finish(reader);
	if (!reader->error)
		reader->reply = json_pack("{ss ss sO ss ss sO so*}", "type", "reply",
		    "text", reader->text->str, "calls", reader->calls, "api",
		    reader->api->name, "model", reader->model, "raw", raw, "more",
		    reader->more ? json_true() : NULL);
}

/* Estimates the usage that the server left out, and allows no negative cost. */
static Usage
final_usage(const ReplyReader *reader)
{
	Usage usage = reader->usage;
	bool worked = reader->made || reader->whole;
	gint64 guess = g_bytes_get_size(reader->request) / BYTES_PER_TOKEN;
	if (usage.input <= 0)
		usage.input = worked ? MIN(guess, reader->window) : 0;
	if (usage.output <= 0)
		usage.output = (reader->made + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
	usage.cache_read = CLAMP(usage.cache_read, 0, usage.input);
	usage.cache_write = CLAMP(usage.cache_write, 0, usage.input - usage.cache_read);
	return usage;
}

ModelResult
reader_finish(ReplyReader *reader, long http_status, const char *broken)
{
	if (!broken)
		sse_end(reader->sse);
	if (http_status == 200 ? !sse_began(reader->sse) : http_status != 0)
		read_other(reader, http_status);

	if (reader->whole && !reader->error)
		make_reply(reader);
	else if (broken)
		reader_fail(reader, MODEL_UNAVAILABLE, "%s", broken);
	else if (reader->other->len && !sse_began(reader->sse))
		reader_fail(reader, MODEL_MALFORMED,
		    "the answer is not a model's reply; is the model's url right? It starts: %.80s",
		    reader->other->str);
	else
		reader_fail(reader, MODEL_UNAVAILABLE, "the reply broke off");
	return (ModelResult){ reader->status, reader->reply, reader->error,
		.usage = final_usage(reader) };
}
