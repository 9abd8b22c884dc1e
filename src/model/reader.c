#include "model/reader.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "model/markup.h"
#include "model/provider.h"

#define MAX_PARTS 1024
#define MAX_OTHER (4 * MIB)
#define MAX_ERROR 400

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"
#define MAX_NAME 64
/* A shorter id is likely a counter, which starts again with each reply. */
#define MIN_ID 12
/* A stated cost beyond this is nonsense, and the price is used. */
#define LARGEST_COST 1e6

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

/* Fails with a server's error, of which text is the words, and adds any remedy. */
static void
fail_with(ReplyReader *reader, long http_status, const json_t *error, const char *text)
{
	if (reader->error)
		return;
	reader->fault = fault_read(http_status, error, reader->request);
	const char *code = field_str(error, "code");
	if (reader->fault.status == MODEL_REFUSED)
		reader_refuse(reader, code, text);
	reader_fail(reader, reader->fault.status, "%s", text);
	if (!reader->fault.remedy)
		return;
	g_autofree char *said = reader->error;
	reader->error = g_strconcat(said, "; ", reader->fault.remedy, NULL);
}

void
reader_fault(ReplyReader *reader, const json_t *error)
{
	g_autofree char *message = fault_message(error);
	fail_with(reader, 200, error, message ?: "the server reports an error");
}

void
reader_refuse(ReplyReader *reader, const char *category, const char *explanation)
{
	reader_fail(reader, MODEL_REFUSED, "the model declines to answer%s%s%s%s%s",
	    category ? " (" : "", category ?: "", category ? ")" : "",
	    explanation ? ": " : "", explanation ?: "");
}

void
reader_stop(ReplyReader *reader, const char *reason)
{
	if (text_is_blank(reason))
		return;
	g_free(reader->stop);
	reader->stop = g_strdup(reason);
	const char *words = NULL;
	ModelStatus status = fault_of_stop(reason, &words);
	if (status == MODEL_REFUSED)
		reader_refuse(
		    reader, g_str_equal(reason, "refusal") ? NULL : reason, NULL);
	else if (status != MODEL_OK)
		reader_fail(reader, status, "%s", words);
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

void
reader_announce(const ReplyReader *reader, const json_t *fragment)
{
	if (reader->hear && json_string_length(fragment))
		reader->hear(json_string_value(fragment), json_string_length(fragment),
		    reader->hearer);
}

static void
join_clear(void *data)
{
	JoinedField *join = data;
	json_decref(join->object);
	g_string_free(join->text, TRUE);
}

/* From a model that its maker serves, a lone </think> can only be a quotation. */
void
reader_add_text(ReplyReader *reader, const char *text)
{
	g_autofree char *said =
	    markup_without_reasoning(text ?: "", !(reader->quirks & QUIRK_HOSTED_ONLY));
	if (!said)
		reader_fail(
		    reader, MODEL_MALFORMED, "the reasoning never ended in an answer");
	if (!text_is_blank(said))
		g_string_append(
		    g_string_append(reader->text, reader->text->len ? "\n\n" : ""), said);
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

/* Kimi stalls unless its ids, such as functions.send:0, come back as they were. */
static bool
id_must_return(const ReplyReader *reader, const char *id)
{
	return !text_is_blank(id) &&
	    (reader->quirks & QUIRK_NUMBERED_IDS ||
	        g_regex_match_simple("\\A[\\w.-]{1,80}:\\d+\\z", id, 0, 0));
}

static json_t *
parse_arguments(json_t *arguments, GError **err)
{
	if (!arguments || json_is_null(arguments))
		return json_object();
	if (!json_is_string(arguments))
		return json_incref(arguments);
	const char *text = json_string_value(arguments);
	return text_is_blank(text) ? json_object()
	                           : json_from_exact(text, strlen(text), err);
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
	const char *given = field_str(call, id_key);
	g_autofree char *own = id_is_usable(reader, given) ? NULL : id_random(SHORT_ID);
	const char *wire_id = own && id_must_return(reader, given) ? given : NULL;
	json_array_append_new(reader->calls,
	    json_pack("{ss ss sO ss*}", "id", own ?: given, "name", name, "args", args,
	        "wire_id", wire_id));
	if (!wire_id)
		field_set_str(call, id_key, own);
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
		.quirks = model->quirks,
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
	g_free(reader->stop);
	g_free(reader->fault.tool);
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
		g_autofree char *message = fault_message(error ?: body);
		g_autofree char *text = g_strdup_printf("HTTP %ld%s%s", http_status,
		    other->len ? ": " : "", message ?: other->str);
		g_autofree char *start =
		    g_utf8_make_valid(text, (gssize)MIN(strlen(text), MAX_ERROR));
		g_autoptr(json_t) plain = json_string(start);
		fail_with(reader, http_status, error ?: body ?: plain, text);
	} else if (error) {
		reader_fault(reader, error);
	} else if (body) {
		reader->api->unstreamed(reader, body);
		reader->made = reader->whole ? other->len : 0;
		if (has_too_many_parts(reader))
			reader->whole = false;
	}
}

static bool
has_call_in_text(const ReplyReader *reader)
{
	if (markup_has_call(reader->text->str))
		return request_has(reader, "\"tools\":[");
	g_autofree char *name = markup_bare_call(reader->text->str);
	g_autofree char *offer = g_strdup_printf("\"name\":\"%s\",", name ?: "");
	return name && request_has(reader, offer);
}

/* Fails a reply that is whole, but would lose a call or pass a failure off as silence. */
static void
check_reply(ReplyReader *reader)
{
	bool called = json_array_size(reader->calls);
	if (has_call_in_text(reader))
		reader_fail(reader, MODEL_MALFORMED,
		    "a tool call was written as text; make it as a real call, or to quote one, use backticks");
	else if (!called && reader->stop &&
	    text_is_among(reader->stop, "tool_calls tool_use function_call") &&
	    !reader->text->len)
		reader_fail(
		    reader, MODEL_MALFORMED, "the reply announced a call, and had none");
	else if (!called && !reader->text->len &&
	    !(reader->stop &&
	        text_is_among(reader->stop,
	            "stop end_turn stop_sequence completed pause_turn eos eos_token")))
		reader_fail(reader, MODEL_MALFORMED,
		    "the reply is empty, and ended with %s", reader->stop ?: "no reason");
}

static void
make_reply(ReplyReader *reader)
{
	for (guint i = 0; i < reader->joins->len; i++) {
		const JoinedField *join = &g_array_index(reader->joins, JoinedField, i);
		field_set_str(join->object, join->key, join->text->str);
	}
	g_autoptr(json_t) raw = reader->api->finish(reader);
	check_reply(reader);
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
	usage.usd = usage.usd > 0 && usage.usd < LARGEST_COST ? usage.usd : 0;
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

	/* Local servers also say "length" when the prompt has left the reply no room. */
	const Usage *usage = &reader->usage;
	if (reader->status == MODEL_CUT_OFF && usage->input > reader->window / 8 * 7 &&
	    usage->input + usage->output >= reader->window - 1)
		reader->status = MODEL_TOO_LONG;
	return (ModelResult){ reader->status, reader->reply, reader->error,
		.usage = final_usage(reader), .tool = reader->fault.tool,
		.room = reader->fault.room, .window = reader->fault.window };
}
