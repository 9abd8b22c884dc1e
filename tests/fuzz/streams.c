/*
 * streams.c - server-sent events, and the three model APIs' replies.
 */
#include <stdint.h>

#include "fuzz.h"
#include "model/reader.h"

#define DATA(json) "data: " json "\n\n"

static void
note_event(const char *name, const char *data, size_t size, void *out)
{
	g_assert_true(size > 0 && !data[size]);
	g_string_append_printf(out, "%s=%s;", name, data);
}

static void
feed_sse(void *sse, const char *bytes, size_t size)
{
	sse_feed(sse, bytes, size);
}

static char *
events_in(GBytes *input, size_t step)
{
	GString *out = g_string_new(NULL);
	g_autoptr(Sse) sse = sse_new(note_event, out);
	input_feed(input, step, feed_sse, sse);
	sse_end(sse);
	g_string_append(out, sse_last_id(sse) ? sse_last_id(sse) : "");
	return g_string_free(out, FALSE);
}

static void
check_sse(GBytes *input)
{
	g_autofree char *whole = events_in(input, SIZE_MAX), *split = events_in(input, 1);
	g_assert_cmpstr(whole, ==, split);
}

const Target sse_target = { "sse", check_sse,
	SEEDS(
	    "\xef\xbb\xbf: ping\r\nevent: a\r\nid: 1\r\nretry: 50\r\ndata:b\r\ndata: c\r\n\r\n",
	    "data: a\n\ndata\n\nid:\ndata: b\n") };

static void
feed_reader(void *reader, const char *bytes, size_t size)
{
	reader_feed(reader, bytes, size);
}

static void
assert_can_be_sent_back(const Model *model, json_t *reply)
{
	g_autoptr(json_t) turns =
	    json_pack("[{ss ss} O]", "type", "input", "text", "Hi", reply);
	g_autoptr(json_t) ids = json_array();
	const json_t *calls = json_object_get(reply, "calls");
	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);
		const char *id = field_str(call, "id");
		g_assert_true(id && !strings_have(ids, id) && field_str(call, "name"));
		g_assert_true(json_is_object(json_object_get(call, "args")));
		strings_add(ids, id);
		json_array_append_new(turns,
		    json_pack("{ss ss ss}", "type", "result", "id", id, "text", "ok"));
	}
	g_autoptr(Prompt) prompt = prompt_new("Be brief.", NULL);
	g_autoptr(GBytes) body = model_request(model, prompt, turns, -1);
	g_autoptr(json_t) parsed =
	    json_from_text(g_bytes_get_data(body, NULL), g_bytes_get_size(body), NULL);
	g_assert_true(json_is_object(parsed));
}

static ModelStatus
read_reply(const Model *model, GBytes *input, size_t step, long http_status)
{
	g_autoptr(GBytes) request = g_bytes_new_static("{}", 3);
	g_autoptr(ReplyReader) reader = reader_new(model, request);
	input_feed(input, step, feed_reader, reader);
	ModelResult result = reader_finish(reader, http_status, NULL);
	if (result.status == MODEL_OK)
		assert_can_be_sent_back(model, result.reply);
	else
		assert_text(result.error);
	g_assert_true(model_cost(model, &result.usage) >= 0 && result.retry_after >= 0);
	g_assert_cmpint(result.usage.input + result.usage.output, >=, 0);
	return result.status;
}

static void
check_api(const char *api, GBytes *input)
{
	g_autoptr(json_t) options = json_pack("{ss ss s{si si}}", "name", "m", "api", api,
	    "price", "input", 1, "output", 2);
	g_autoptr(Model) model = model_new(options, -1);
	g_assert_true(
	    read_reply(model, input, SIZE_MAX, 200) == read_reply(model, input, 7, 200));
	g_assert_true(read_reply(model, input, SIZE_MAX, 400) != MODEL_OK);
}

static void
check_anthropic(GBytes *input)
{
	check_api("anthropic", input);
}

static void
check_openai(GBytes *input)
{
	check_api("openai", input);
}

static void
check_responses(GBytes *input)
{
	check_api("responses", input);
}

/* clang-format off */
#define FAULT "{'type':'error','error':{'type':'overloaded_error','code':429,'message':'prompt is too long'}}"
#define BLOCK(n, block) DATA("{'type':'content_block_start','index':" #n ",'content_block':{" block "}}")
#define GROW(n, delta) DATA("{'type':'content_block_delta','index':" #n ",'delta':{" delta "}}")

const Target anthropic_target = { "anthropic", check_anthropic, SEEDS(
	DATA("{'type':'message_start','message':{'usage':{'input_tokens':9,'cache_read_input_tokens':5,'cache_creation_input_tokens':2}}}")
	BLOCK(0, "'type':'thinking','thinking':''")
	GROW(0, "'type':'thinking_delta','thinking':'Hm'")
	GROW(0, "'type':'signature_delta','signature':'c2ln'")
	BLOCK(1, "'type':'text','text':''")
	GROW(1, "'type':'text_delta','text':'Hi'")
	GROW(1, "'type':'citations_delta','citation':{'url':'a'}")
	BLOCK(2, "'type':'tool_use','id':'toolu_0123456789','name':'send','input':{}")
	GROW(2, "'type':'input_json_delta','partial_json':'{\\'a\\':1}'")
	DATA("{'type':'message_delta','delta':{'stop_reason':'tool_use'},'usage':{'output_tokens':7}}")
	DATA("{'type':'message_stop'}"),
	BLOCK(0, "'type':'text','text':'a'")
	DATA("{'type':'message_delta','delta':{'stop_reason':'pause_turn'},'usage':{'output_tokens':-9,'input_tokens':1,'cache_read_input_tokens':9223372036854775807}}")
	DATA("{'type':'message_stop'}"),
	DATA(FAULT), FAULT, FAULT "        \n: a stream after all\n") };

#define DELTA(delta) DATA("{'choices':[{'index':0,'delta':{" delta "}}]}")

const Target openai_target = { "openai", check_openai, SEEDS(
	DELTA("'role':'assistant','content':'Hi','reasoning_content':'Hm','reasoning_details':[{'index':0,'text':'a'}]")
	DELTA("'tool_calls':[{'index':0,'id':'call_0123456789','function':{'name':'send','arguments':'{'}}]")
	DELTA("'tool_calls':[{'index':0,'function':{'arguments':'}'}},{'index':1,'function':{'name':'wait','arguments':{'a':1}},'extra_content':{'a':1}}]")
	DATA("{'choices':[{'finish_reason':'tool_calls'}]}")
	DATA("{'choices':[],'usage':{'prompt_tokens':9,'completion_tokens':7,'total_tokens':16,'prompt_tokens_details':{'cached_tokens':5}}}")
	DATA("[DONE]"),
	DELTA("'content':'<think>a</think>b'") DELTA("'content':[{'type':'text','text':'c'}],'refusal':null")
	DATA("{'choices':[{'finish_reason':'stop'}]}") DATA("[DONE]"),
	DATA(FAULT), FAULT) };

#define ITEM(item) DATA("{'type':'response.output_item.done','item':{" item "}}")

const Target responses_target = { "responses", check_responses, SEEDS(
	DATA("{'type':'response.output_text.delta','delta':'Hi'}")
	ITEM("'type':'reasoning','id':'rs_1','summary':[],'encrypted_content':'a'")
	ITEM("'type':'message','role':'assistant','content':[{'type':'output_text','text':'Hi'}]")
	ITEM("'type':'function_call','call_id':'call_0123456789','name':'send','arguments':'{}'")
	DATA("{'type':'response.completed','response':{'usage':{'input_tokens':9,'output_tokens':7,'input_tokens_details':{'cached_tokens':5}}}}"),
	DATA("{'type':'response.completed','response':{'output':[{'type':'message','content':[{'type':'refusal','refusal':'No'}]}]}}"),
	DATA("{'type':'response.incomplete','response':{'incomplete_details':{'reason':'max_output_tokens'}}}"),
	DATA("{'type':'response.failed','response':" FAULT "}"), FAULT) };
/* clang-format on */
