/*
 * anthropic.c - Anthropic's Messages API.
 *
 * "raw" is the reply's content. Its thinking blocks are signed together with all
 * that came before them, so nothing here may depend on what follows a turn.
 */
#include "base/text.h"
#include "model/reader.h"

/* A mark at the top level moves with the last block, and so changes no earlier byte. */
static json_t *
settings(const Model *model, G_GNUC_UNUSED bool tools)
{
	const char *effort = field_str(model->options, "effort");
	return json_pack("{ss sI sb so so*}", "model", model->name, "max_tokens",
	    (json_int_t)model->max_tokens, "stream", true, "cache_control", cache_mark(),
	    "output_config", effort ? json_pack("{ss}", "effort", effort) : NULL);
}

static json_t *
tool(const char *name, const char *description, json_t *parameters)
{
	return json_pack("{ss ss* sO}", "name", name, "description", description,
	    "input_schema", parameters);
}

/* The mark on the system prompt lets threads share it, and the tools before it. */
static json_t *
frame(G_GNUC_UNUSED const Model *model, const char *system, json_t *tools)
{
	json_t *blocks = system ? cached_system(system) : NULL;
	return json_pack("{sO* so* s[]}", "tools", tools, "system", blocks, "messages");
}

static json_t *
media(const char *type, G_GNUC_UNUSED const char *name, const char *base64)
{
	return json_pack("{ss s{ss ss ss}}", "type",
	    g_str_has_prefix(type, "image/") ? "image" : "document", "source", "type",
	    "base64", "media_type", type, "data", base64);
}

/* Takes content. The API joins messages that follow each other in one role. */
static void
add_message(RequestItems *draft, const char *role, json_t *content)
{
	json_array_append_new(
	    draft->items, json_pack("{ss so}", "role", role, "content", content));
}

static void
add_input(RequestItems *draft, const Content *input)
{
	add_message(draft, "user", content_parts(input, "text"));
}

static json_t *
plain_blocks(const json_t *reply)
{
	json_t *blocks = json_array();
	const char *text = field_str(reply, "text");
	if (!text_is_blank(text))
		json_array_append_new(
		    blocks, json_pack("{ss ss}", "type", "text", "text", text));
	size_t i;
	json_t *call;
	json_array_foreach(json_object_get(reply, "calls"), i, call)
		json_array_append_new(blocks,
		    json_pack("{ss ss ss sO}", "type", "tool_use", "id",
		        field_str(call, "id"), "name", field_str(call, "name"), "input",
		        json_object_get(call, "args")));
	return blocks;
}

static void
add_reply(RequestItems *draft, const json_t *reply, json_t *raw)
{
	add_message(draft, "assistant", raw ? json_incref(raw) : plain_blocks(reply));
}

static void
add_result(RequestItems *draft, const Content *result)
{
	json_array_append_new(draft->held,
	    json_pack("{ss ss so so*}", "type", "tool_result", "tool_use_id",
	        result->call, "content", content_parts(result, "text"), "is_error",
	        result->error ? json_true() : NULL));
}

static void
end_results(RequestItems *draft)
{
	add_message(draft, "user", json_incref(draft->held));
}

static bool
skim(G_GNUC_UNUSED ReplyReader *reader, const char *name)
{
	return g_str_equal(name, "ping") || g_str_equal(name, "content_block_stop");
}

/* Counts are totals so far, and any may be missing from a later event. */
static void
read_usage(ReplyReader *reader, const json_t *counts)
{
	Usage *usage = &reader->usage;
	gint64 fresh = usage->input - usage->cache_read - usage->cache_write;
	fresh = MAX(fresh, field_count(counts, "input_tokens"));
	usage->cache_read =
	    MAX(usage->cache_read, field_count(counts, "cache_read_input_tokens"));
	usage->cache_write =
	    MAX(usage->cache_write, field_count(counts, "cache_creation_input_tokens"));
	usage->input = fresh + usage->cache_read + usage->cache_write;
}

static void
read_delta(ReplyReader *reader, gint64 index, const json_t *delta)
{
	static const char *const fields[] = { "text", "thinking", "signature",
		"partial_json" };
	json_t *block = json_array_get(reader->items, index);
	if (!json_is_object(block)) {
		reader_fail(reader, MODEL_MALFORMED,
		    "the reply adds to a block that never began");
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		reader_join(reader, block, fields[i], json_object_get(delta, fields[i]));
	reader_announce(reader, json_object_get(delta, "text"));
}

static void
read_stop(ReplyReader *reader, const json_t *ending, const json_t *counts)
{
	const char *reason = field_str(ending, "stop_reason");
	const json_t *details = json_object_get(ending, "stop_details");
	if (g_strcmp0(reason, "refusal") == 0)
		reader_refuse(reader, field_str(details, "category"),
		    field_str(details, "explanation"));
	read_usage(reader, counts);
	reader->usage.output = field_count(counts, "output_tokens");
	reader_stop(reader, reason);
	reader->more = g_strcmp0(reason, "pause_turn") == 0;
}

static void
read_event(ReplyReader *reader, json_t *event)
{
	const json_t *delta = json_object_get(event, "delta");
	if (field_is(event, "type", "content_block_delta")) {
		read_delta(reader, field_int(event, "index"), delta);
	} else if (field_is(event, "type", "content_block_start")) {
		json_array_append(reader->items, json_object_get(event, "content_block"));
		reader->made++;
	} else if (field_is(event, "type", "message_start")) {
		read_usage(
		    reader, json_object_get(json_object_get(event, "message"), "usage"));
	} else if (field_is(event, "type", "message_delta")) {
		read_stop(reader, delta, json_object_get(event, "usage"));
	} else if (field_is(event, "type", "message_stop")) {
		reader->whole = reader->ended = true;
	}
}

static void
read_unstreamed(ReplyReader *reader, const json_t *body)
{
	reader->whole =
	    json_array_extend(reader->items, json_object_get(body, "content")) == 0;
	read_stop(reader, body, json_object_get(body, "usage"));
}

static void
finish_call(ReplyReader *reader, json_t *block)
{
	const char *key =
	    text_is_blank(field_str(block, "partial_json")) ? "input" : "partial_json";
	json_t *args =
	    reader_add_call(reader, block, "id", block, json_object_get(block, key));
	json_object_set(block, "input", args);
	json_object_del(block, "partial_json");
}

/* The API sends blank text, and may end on a thought, but takes neither back. */
static json_t *
finish(ReplyReader *reader)
{
	json_t *raw = json_array();
	size_t i, fit = 0;
	json_t *block;
	json_array_foreach(reader->items, i, block) {
		bool text = field_is(block, "type", "text");
		bool call = field_is(block, "type", "tool_use");
		if (text && text_is_blank(field_str(block, "text")))
			continue;
		json_array_append(raw, block);
		if (text)
			reader_add_text(reader, field_str(block, "text"));
		if (call)
			finish_call(reader, block);
		if (text || call)
			fit = json_array_size(raw);
	}
	while (json_array_size(raw) > fit)
		json_array_remove(raw, json_array_size(raw) - 1);
	return raw;
}

const ModelApi anthropic_api = {
	.name = "anthropic",
	.path = "/messages",
	.key_header = "x-api-key: ",
	/* The version that compatible servers know too. */
	.header = "anthropic-version: 2023-06-01",
	.settings = settings,
	.tool = tool,
	.frame = frame,
	.media = media,
	.input = add_input,
	.reply = add_reply,
	.result = add_result,
	.end_results = end_results,
	.skim = skim,
	.event = read_event,
	.unstreamed = read_unstreamed,
	.finish = finish,
};
