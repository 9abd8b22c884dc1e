/*
 * responses.c - OpenAI's Responses API, with nothing stored on the server.
 *
 * "raw" is the reply's output items, its encrypted reasoning among them.
 */
#include <string.h>

#include "base/text.h"
#include "model/reader.h"

static json_t *
settings(const Model *model, G_GNUC_UNUSED bool tools)
{
	const char *effort = field_str(model->options, "effort");
	return json_pack("{ss sI sb sb so*}", "model", model->name, "max_output_tokens",
	    (json_int_t)model->max_tokens, "stream", true, "store", false, "reasoning",
	    effort ? json_pack("{ss}", "effort", effort) : NULL);
}

static json_t *
tool(const char *name, const char *description, json_t *parameters)
{
	return json_pack("{ss ss ss* sO sb}", "type", "function", "name", name,
	    "description", description, "parameters", parameters, "strict", false);
}

/* Takes content. */
static json_t *
message(const char *role, json_t *content)
{
	return json_pack("{ss so}", "role", role, "content", content);
}

/* To OpenAI "system" and "developer" are alike, but Ollama silently drops the latter. */
static json_t *
frame(G_GNUC_UNUSED const Model *model, const char *system, json_t *tools)
{
	return json_pack("{sO* s[o*]}", "tools", tools, "input",
	    system ? message("system", json_string(system)) : NULL);
}

static json_t *
media(const char *type, const char *name, const char *base64)
{
	if (g_str_has_prefix(type, "image/"))
		return json_pack("{ss so ss}", "type", "input_image", "image_url",
		    data_url(type, base64), "detail", "auto");
	return json_pack("{ss ss so}", "type", "input_file", "filename", name,
	    "file_data", data_url(type, base64));
}

static void
add_input(RequestItems *draft, const Content *input)
{
	json_array_append_new(
	    draft->items, message("user", content_parts(input, "input_text")));
}

static void
add_reply(RequestItems *draft, const json_t *reply, json_t *raw)
{
	if (raw) {
		json_array_extend(draft->items, raw);
		return;
	}
	json_t *text = json_object_get(reply, "text");
	if (!text_is_blank(json_string_value(text)))
		json_array_append_new(
		    draft->items, message("assistant", json_incref(text)));
	size_t i;
	json_t *call;
	json_array_foreach(json_object_get(reply, "calls"), i, call)
		json_array_append_new(draft->items,
		    json_pack("{ss ss ss so}", "type", "function_call", "call_id",
		        field_str(call, "id"), "name", field_str(call, "name"),
		        "arguments", json_as_string(json_object_get(call, "args"))));
}

static void
add_result(RequestItems *draft, const Content *result)
{
	json_array_append_new(draft->items,
	    json_pack("{ss ss so}", "type", "function_call_output", "call_id",
	        result->call, "output", content_parts(result, "input_text")));
}

static bool
is_last(const char *type)
{
	static const char *const last[] = { "response.completed", "response.incomplete",
		"response.failed", NULL };
	return type && g_strv_contains(last, type);
}

#define TEXT_DELTA "response.output_text.delta"

/* Each item comes again whole, so its deltas only show the model at work. */
static bool
skim(ReplyReader *reader, const char *name)
{
	if (g_str_equal(name, TEXT_DELTA))
		return false;
	if (g_str_has_suffix(name, ".delta"))
		reader->made += BYTES_PER_TOKEN;
	return g_str_has_prefix(name, "response.") && !is_last(name) &&
	    !g_str_equal(name, "response.output_item.done");
}

static void
read_ending(ReplyReader *reader, const json_t *response)
{
	const json_t *counts = json_object_get(response, "usage");
	const json_t *details = json_object_get(counts, "input_tokens_details");
	reader->usage = (Usage){
		.input = field_count(counts, "input_tokens"),
		.cache_read = field_count(details, "cached_tokens"),
		.cache_write = field_count(details, "cache_write_tokens"),
		.output = field_count(counts, "output_tokens"),
		.usd = field_num(counts, "cost"),
	};
	if (!json_array_size(reader->items))
		json_array_extend(reader->items, json_object_get(response, "output"));

	reader_stop(reader,
	    field_str(json_object_get(response, "incomplete_details"), "reason")
	        ?: "completed");
	reader->whole = reader->ended = true;
}

static void
read_event(ReplyReader *reader, json_t *event)
{
	const char *type = field_str(event, "type");
	const json_t *response = json_object_get(event, "response");
	if (!type || skim(reader, type))
		return;
	if (is_last(type))
		read_ending(reader, response);

	if (g_str_equal(type, TEXT_DELTA)) {
		reader_announce(reader, json_object_get(event, "delta"));
		reader->made += BYTES_PER_TOKEN;
	} else if (g_str_equal(type, "response.output_item.done")) {
		json_array_append(reader->items, json_object_get(event, "item"));
		reader->made++;
	} else if (g_str_equal(type, "response.failed") ||
	    field_is(response, "status", "failed")) {
		reader_fault(reader, json_object_get(response, "error"));
	} else if (g_str_equal(type, "response.incomplete") ||
	    field_is(response, "status", "incomplete")) {
		reader_fail(reader, MODEL_CUT_OFF, "the reply is incomplete");
	}
}

static void
read_unstreamed(ReplyReader *reader, const json_t *body)
{
	if (!json_is_array(json_object_get(body, "output")))
		return;
	g_autoptr(json_t) last =
	    json_pack("{ss sO}", "type", "response.completed", "response", body);
	read_event(reader, last);
}

static void
finish_message(ReplyReader *reader, const json_t *item)
{
	size_t i;
	json_t *part;
	json_array_foreach(json_object_get(item, "content"), i, part) {
		if (field_is(part, "type", "refusal"))
			reader_refuse(reader, NULL, field_str(part, "refusal"));
		reader_add_text(reader, field_str(part, "text"));
	}
}

static bool
is_commentary(const json_t *item)
{
	return field_is(item, "phase", "commentary");
}

static json_t *
finish(ReplyReader *reader)
{
	json_t *items = reader->items;
	size_t i;
	json_t *item;
	/* Commentary is the reply's text only where there is no answer. */
	bool answered = false;
	json_array_foreach(items, i, item)
		answered |= field_is(item, "type", "message") && !is_commentary(item);
	json_array_foreach(items, i, item) {
		if (field_is(item, "type", "message") &&
		    !(answered && is_commentary(item)))
			finish_message(reader, item);
		else if (field_is(item, "type", "function_call"))
			reader_add_written_call(reader, item, "call_id", item);
	}
	/* Reasoning is taken back only with the item that it led to. */
	for (i = json_array_size(items);
	     i && field_is(json_array_get(items, i - 1), "type", "reasoning");)
		json_array_remove(items, --i);
	return json_incref(items);
}

const ModelApi responses_api = {
	.name = "responses",
	.path = "/responses",
	.key_header = "Authorization: Bearer ",
	.settings = settings,
	.tool = tool,
	.frame = frame,
	.media = media,
	.input = add_input,
	.reply = add_reply,
	.result = add_result,
	.skim = skim,
	.event = read_event,
	.unstreamed = read_unstreamed,
	.finish = finish,
};
