/*
 * chat.c - OpenAI's Chat Completions API, as its many imitators speak it.
 *
 * "raw" is the assistant's message, with the fields in which vendors keep a
 * model's reasoning: several refuse a conversation that comes back without them.
 */
#include "base/text.h"
#include "model/provider.h"
#include "model/reader.h"

/* What the assistant is made to say, where a template wants it between two others. */
#define FILLER "Noted."

#define XAI_TICKS_PER_USD 1e10

static json_t *
settings(const Model *model, bool tools)
{
	const char *limit = field_str(model->options, "max_tokens_field");
	if (!limit)
		limit = model->quirks & QUIRK_COMPLETION_TOKENS ? "max_completion_tokens"
		                                                : "max_tokens";
	const char *effort = field_str(model->options, "effort");
	if (!effort && tools && model->quirks & QUIRK_TOOLS_WITHOUT_REASONING)
		effort = "none";
	return json_pack("{ss sI sb so* ss* so*}", "model", model->name, limit,
	    (json_int_t)model->max_tokens, "stream", true, "stream_options",
	    model->quirks & QUIRK_NO_STREAM_OPTIONS
	        ? NULL
	        : json_pack("{sb}", "include_usage", true),
	    "reasoning_effort", effort, "cache_control",
	    model->quirks & QUIRK_CACHE_MARKS ? cache_mark() : NULL);
}

static json_t *
tool(const char *name, const char *description, json_t *parameters)
{
	return json_pack("{ss s{ss ss* sO}}", "type", "function", "function", "name",
	    name, "description", description, "parameters", parameters);
}

static json_t *
frame(const Model *model, const char *system, json_t *tools)
{
	if (!system)
		return json_pack("{sO* s[]}", "tools", tools, "messages");
	return json_pack("{sO* s[{ss so}]}", "tools", tools, "messages", "role", "system",
	    "content",
	    model->quirks & QUIRK_CACHE_MARKS ? cached_system(system)
	                                      : json_string(system));
}

static json_t *
media(const char *type, const char *name, const char *base64)
{
	if (g_str_has_prefix(type, "image/"))
		return json_pack("{ss s{so}}", "type", "image_url", "image_url", "url",
		    data_url(type, base64));
	return json_pack("{ss s{ss so}}", "type", "file", "file", "filename", name,
	    "file_data", data_url(type, base64));
}

static json_t *
plain_calls(const Model *model, const json_t *calls)
{
	json_t *list = json_array();
	size_t i;
	json_t *call;
	json_array_foreach(calls, i, call)
		json_array_append_new(list,
		    json_pack("{ss ss s{ss so}}", "id", field_str(call, "id"), "type",
		        "function", "function", "name", field_str(call, "name"),
		        "arguments", json_as_string(json_object_get(call, "args"))));

	if (model->quirks & QUIRK_THOUGHT_SIGNATURE)
		json_object_set_new(json_array_get(list, 0), "extra_content",
		    json_pack("{s{ss}}", "google", "thought_signature",
		        "skip_thought_signature_validator"));
	return list;
}

static json_t *
plain_message(const Model *model, const json_t *reply)
{
	const char *text = field_str(reply, "text");
	const json_t *calls = json_object_get(reply, "calls");
	return json_pack("{ss ss? so*}", "role", "assistant", "content",
	    text_is_blank(text) ? NULL : text, "tool_calls",
	    json_array_size(calls) ? plain_calls(model, calls) : NULL);
}

static void
add_reply(RequestItems *draft, const json_t *reply, json_t *raw)
{
	json_t *message = raw ? json_copy(raw) : plain_message(draft->model, reply);
	if (draft->model->quirks & QUIRK_REASONING_CONTENT &&
	    !field_str(message, "reasoning_content"))
		field_set_str(message, "reasoning_content", "");
	json_array_append_new(draft->items, message);
}

/* Takes content. */
static void
add_user_message(RequestItems *draft, json_t *content)
{
	const json_t *last =
	    json_array_get(draft->items, json_array_size(draft->items) - 1);
	if (draft->model->quirks & QUIRK_ALTERNATING_ROLES && last &&
	    !field_is(last, "role", "assistant")) {
		g_autoptr(json_t) filler = json_pack("{ss}", "text", FILLER);
		add_reply(draft, filler, NULL);
	}
	json_array_append_new(
	    draft->items, json_pack("{ss so}", "role", "user", "content", content));
}

static void
add_input(RequestItems *draft, const Content *input)
{
	add_user_message(draft, content_parts(input, "text"));
}

/* A tool's message holds only text, so its media follow the step's last result. */
static void
add_result(RequestItems *draft, const Content *result)
{
	json_array_append_new(draft->items,
	    json_pack("{ss ss sO}", "role", "tool", "tool_call_id", result->call,
	        "content", result->text));
	if (!result->media)
		return;
	json_array_append_new(draft->held,
	    json_pack("{ss ss++}", "type", "text", "text", "Part of the result of call ",
	        result->call, ", not from the user:"));
	json_array_extend(draft->held, result->media);
}

static void
end_results(RequestItems *draft)
{
	add_user_message(draft, json_incref(draft->held));
}

/*
 * The call that a fragment continues, or NULL if it starts one. Gemini gives no
 * index, and some servers give every call the same.
 */
static json_t *
find_call(const ReplyReader *reader, const json_t *fragment, bool named)
{
	const json_t *index = json_object_get(fragment, "index");
	const char *id = field_str(fragment, "id");
	for (size_t i = json_array_size(reader->items); i-- > 0;) {
		json_t *call = json_array_get(reader->items, i);
		if (!json_is_integer(index))
			return named ? NULL : call;
		if (json_equal(json_object_get(call, "index"), index))
			return named && !text_is_blank(id) && !field_is(call, "id", id)
			    ? NULL
			    : call;
	}
	return NULL;
}

static void
read_call(ReplyReader *reader, const json_t *fragment)
{
	const json_t *given = json_object_get(fragment, "function");
	bool named = !text_is_blank(field_str(given, "name"));
	json_t *call = find_call(reader, fragment, named);
	if (!call) {
		call = json_pack("{sO* ss? ss s{}}", "index",
		    json_object_get(fragment, "index"), "id", field_str(fragment, "id"),
		    "type", "function", "function");
		json_array_append_new(reader->items, call);
		reader->made++;
	}
	json_t *function = json_object_get(call, "function");
	if (named)
		field_set_str(function, "name", field_str(given, "name"));
	if (json_is_object(json_object_get(fragment, "extra_content")))
		json_object_set(
		    call, "extra_content", json_object_get(fragment, "extra_content"));

	/* Some builds of llama.cpp give the object itself. */
	json_t *arguments = json_object_get(given, "arguments");
	if (json_is_string(arguments))
		reader_join(reader, function, "arguments", arguments);
	else if (arguments && !json_is_null(arguments))
		json_object_set(function, "arguments", arguments);
}

/* OpenRouter streams one detail as fragments with the same type and index. */
static void
read_detail(ReplyReader *reader, json_t *fragment)
{
	json_t *details = json_object_get(reader->rest, "reasoning_details");
	if (!details)
		json_object_set_new(
		    reader->rest, "reasoning_details", details = json_array());
	json_t *last = json_array_get(details, json_array_size(details) - 1);
	const char *key = field_is(fragment, "type", "reasoning.text") ? "text"
	    : field_is(fragment, "type", "reasoning.summary")          ? "summary"
	                                                               : NULL;
	if (!key || !field_is(last, "type", field_str(fragment, "type")) ||
	    field_int(last, "index") != field_int(fragment, "index")) {
		json_array_append(details, fragment);
		return;
	}
	reader_join(reader, last, key, json_object_get(fragment, key));
	if (!text_is_blank(field_str(fragment, "signature")))
		field_set_str(last, "signature", field_str(fragment, "signature"));
}

static void
read_delta(ReplyReader *reader, const json_t *delta)
{
	static const char *const texts[] = { "content", "reasoning",
		"reasoning_content" };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		reader_join(
		    reader, reader->rest, texts[i], json_object_get(delta, texts[i]));
	reader_announce(reader, json_object_get(delta, "content"));
	reader_join(reader, reader->rest, "refusal", json_object_get(delta, "refusal"));
	if (json_is_object(json_object_get(delta, "extra_content")))
		json_object_set(reader->rest, "extra_content",
		    json_object_get(delta, "extra_content"));

	size_t i;
	json_t *fragment;
	/* Mistral gives content as a list of parts, its thinking among them. */
	json_array_foreach(json_object_get(delta, "content"), i, fragment) {
		if (!json_is_string(fragment) && !field_is(fragment, "type", "text")) {
			reader->made += BYTES_PER_TOKEN;
			continue;
		}
		const json_t *text = json_object_get(fragment, "text") ?: fragment;
		reader_join(reader, reader->rest, "content", text);
		reader_announce(reader, text);
	}
	json_array_foreach(json_object_get(delta, "reasoning_details"), i, fragment)
		read_detail(reader, fragment);
	json_array_foreach(json_object_get(delta, "tool_calls"), i, fragment)
		read_call(reader, fragment);
}

/* With the owner's own key, OpenRouter's cost is only its fee. */
static double
stated_cost(const json_t *counts)
{
	double upstream = field_bool(counts, "is_byok")
	    ? field_num(
	          json_object_get(counts, "cost_details"), "upstream_inference_cost")
	    : 0;
	return field_num(counts, "cost") + upstream +
	    field_num(counts, "cost_in_usd_ticks") / XAI_TICKS_PER_USD;
}

/* Gemini and xAI count thinking only in the total. */
static Usage
read_usage(const json_t *counts)
{
	const json_t *details = json_object_get(counts, "prompt_tokens_details");
	gint64 input = field_count(counts, "prompt_tokens");
	return (Usage){
		.input = input,
		.cache_read = field_count(details, "cached_tokens")
		    ?: field_count(counts, "prompt_cache_hit_tokens"),
		.cache_write = field_count(details, "cache_write_tokens"),
		.output = MAX(field_count(counts, "completion_tokens"),
		    input ? field_count(counts, "total_tokens") - input : 0),
		.usd = stated_cost(counts),
	};
}

/* Returns the member of the first choice that key names. */
static const json_t *
read_choice(ReplyReader *reader, const json_t *event, const char *key)
{
	const json_t *choice = json_array_get(json_object_get(event, "choices"), 0);
	read_delta(reader, json_object_get(choice, key));

	/* finish_reason does not show if there are calls: Gemini says "stop". */
	const char *reason = field_str(choice, "finish_reason");
	if (g_strcmp0(reason, "stop") == 0) /* OpenRouter says so for many endings */
		reader_stop(reader, field_str(choice, "native_finish_reason"));
	reader_stop(reader, reason);
	reader->whole = reader->whole || !text_is_blank(reason);

	const json_t *counts = json_object_get(event, "usage");
	if (json_is_object(counts))
		reader->usage = read_usage(counts);
	return json_object_get(choice, key);
}

static void
read_event(ReplyReader *reader, json_t *event)
{
	read_choice(reader, event, "delta");
}

static void
read_unstreamed(ReplyReader *reader, const json_t *body)
{
	const json_t *message = read_choice(reader, body, "message");
	reader->whole = json_is_object(message);
}

static json_t *
finish(ReplyReader *reader)
{
	size_t i;
	json_t *call;
	json_array_foreach(reader->items, i, call) {
		json_object_del(call, "index");
		reader_add_written_call(
		    reader, call, "id", json_object_get(call, "function"));
	}
	reader_add_text(reader, field_str(reader->rest, "content"));
	if (!text_is_blank(field_str(reader->rest, "refusal")))
		reader_refuse(reader, NULL, field_str(reader->rest, "refusal"));
	json_object_del(reader->rest, "refusal");

	json_t *message = json_pack("{ss sn}", "role", "assistant", "content");
	json_object_update(message, reader->rest);
	if (json_array_size(reader->items))
		json_object_set(message, "tool_calls", reader->items);
	return message;
}

const ModelApi chat_api = {
	.name = "openai",
	.path = "/chat/completions",
	.key_header = "Authorization: Bearer ",
	.settings = settings,
	.tool = tool,
	.frame = frame,
	.media = media,
	.input = add_input,
	.reply = add_reply,
	.result = add_result,
	.end_results = end_results,
	.done_is_whole = true,
	.event = read_event,
	.unstreamed = read_unstreamed,
	.finish = finish,
};
