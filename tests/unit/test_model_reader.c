#include "unit.h"

#include <string.h>

#include "base/file.h"
#include "model/reader.h"

#define DATA(json) "data: " json "\n\n"
#define DELTA(members) DATA("{'choices':[{'delta':{" members "}}]}")
#define CALL(members) DELTA("'tool_calls':[{" members "}]")
#define FINISH(reason) DATA("{'choices':[{'finish_reason':'" reason "'}]}") DATA("[DONE]")

#define BLOCK(members)                                                                   \
	DATA("{'type':'content_block_start','content_block':{" members "}}")
#define GROW(index, members)                                                             \
	DATA("{'type':'content_block_delta','index':" #index ",'delta':{" members "}}")
#define STOP(reason)                                                                     \
	DATA("{'type':'message_delta','delta':{'stop_reason':'" reason                   \
	     "'},'usage':{'output_tokens':7}}")                                          \
	DATA("{'type':'message_stop'}")
#define TOOL_USE BLOCK("'type':'tool_use','id':'toolu_0123456789','name':'t','input':{}")

#define ITEM(members) DATA("{'type':'response.output_item.done','item':{" members "}}")
#define COMPLETED DATA("{'type':'response.completed','response':{}}")

#define REQUEST "{'id':'call_seen_before','url':'data:image/png;base64,'}"

typedef struct {
	ReplyReader *reader;
	ModelResult result;
	char *reply; /* with ' for " */
} Outcome;

static void
outcome_clear(Outcome *outcome)
{
	reader_free(outcome->reader);
	g_free(outcome->reply);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

/* A byte at a time, as the worst network would. */
static Outcome
read_response(const char *api, long status, const char *response)
{
	g_autoptr(json_t) options = json_pack("{ss ss}", "name", "m", "api", api);
	g_autoptr(Model) model = model_new(options, -1);
	g_autoptr(GBytes) request =
	    bytes_take_text(g_strdelimit(g_strdup(REQUEST), "'", '"'));
	ReplyReader *reader = reader_new(model, request);
	for (; *response; response++)
		reader_feed(reader, *response == '\'' ? "\"" : response, 1);
	ModelResult result = reader_finish(reader, status, NULL);
	return (Outcome){ reader, result,
		g_strdelimit(json_to_text(result.reply), "\"", '\'') };
}

static void
assert_reply(const char *api, const char *stream, const char *part)
{
	g_auto(Outcome) outcome = read_response(api, 200, stream);
	if (outcome.result.status != MODEL_OK)
		fail_msg("%s", outcome.result.error);
	assert_contains(outcome.reply, part);
}

static void
assert_fails(const char *api, long status, const char *body, ModelStatus expected,
    const char *words)
{
	g_auto(Outcome) outcome = read_response(api, status, body);
	if (outcome.result.status != expected)
		fail_msg("%s gives status %d", body, outcome.result.status);
	assert_null(outcome.result.reply);
	assert_contains(outcome.result.error, words);
}

/* A stream reads best with its events side by side. */
/* clang-format off */
TEST(reader_takes_events_however_their_lines_are_written)
{
	assert_reply("openai",
	    "\xef\xbb\xbf"
	    "data:{'choices':[{'delta':\r\ndata: {'content':'夜'}}]}\r\n\r\n: wait\n\ndata:\n\n"
	    "id: 1\ndata: {'novel':1}\n\ndata: [DONE]\n",
	    "'text':'夜'");
}

TEST(reader_keeps_anthropics_blocks_in_order_with_their_signatures)
{
	assert_reply("anthropic",
	    BLOCK("'type':'thinking','thinking':''") GROW(0, "'signature':'sig'")
	    BLOCK("'type':'redacted_thinking','data':'x'") BLOCK("'type':'text','text':' '")
	    TOOL_USE GROW(3, "'partial_json':'{\\'n\\':'") GROW(3, "'partial_json':'1}'")
	    BLOCK("'type':'thinking'") STOP("tool_use"),
	    "'raw':[{'type':'thinking','thinking':'','signature':'sig'},"
	    "{'type':'redacted_thinking','data':'x'},"
	    "{'type':'tool_use','id':'toolu_0123456789','name':'t','input':{'n':1}}]}");
}

TEST(reader_asks_to_go_on_after_a_paused_turn)
{
	assert_reply("anthropic", BLOCK("'type':'text','text':'so'") STOP("pause_turn"),
	    "'more':true");
}

TEST(reader_counts_cached_tokens_as_part_of_the_prompt)
{
	g_auto(Outcome) outcome = read_response("anthropic", 200,
	    DATA("{'type':'message_start','message':{'usage':{'input_tokens':1,'output_tokens':1,"
	         "'cache_read_input_tokens':20,'cache_creation_input_tokens':300}}}") STOP("end_turn"));
	assert_memory_equal(&outcome.result.usage, (&(Usage){ 321, 20, 300, 7, 0 }), sizeof(Usage));
}

TEST(reader_estimates_usage_only_for_work_that_was_done)
{
	g_auto(Outcome) broken = read_response("openai", 200, DELTA("'content':'12345678'"));
	g_auto(Outcome) refused = read_response("openai", 503, "");
	assert_int_equal(broken.result.usage.input, strlen(REQUEST) / 4);
	assert_int_equal(broken.result.usage.output, 2);
	assert_int_equal(refused.result.usage.input, 0);
}

TEST(reader_gives_no_reply_from_a_stream_that_is_not_whole)
{
	assert_fails("anthropic", 200, TOOL_USE, MODEL_UNAVAILABLE, "broke off");
	assert_fails("openai", 200, CALL("'function':{'name':'t'}"),
	    MODEL_UNAVAILABLE, "broke off");
	assert_fails("responses", 200,
	    ITEM("'type':'function_call','name':'t'") DATA("[DONE]"),
	    MODEL_UNAVAILABLE, "broke off");
	assert_fails("openai", 200, "", MODEL_UNAVAILABLE, "broke off");
	assert_fails("openai", 200, "<html>\n", MODEL_MALFORMED, "url");
	assert_fails("openai", 200, DATA("{oops") FINISH("stop"),
	    MODEL_MALFORMED, "JSON");
	assert_fails("anthropic", 200, GROW(4, "'text':'x'") STOP("end_turn"),
	    MODEL_MALFORMED, "block");
}

TEST(reader_takes_a_reply_that_is_not_streamed)
{
	const char *call = "'name':'t','args':{'a':1}";
	assert_reply("openai", "{'choices':[{'message':{'content':'Hi'}}]}", "'text':'Hi'");
	assert_reply("openai",
	    "{'choices':[{'message':{'tool_calls':[{'function':{'name':'t','arguments':{'a':1}}}]}}]}",
	    call);
	assert_reply("anthropic",
	    "{'content':[{'type':'tool_use','name':'t','input':{'a':1}}]}", call);
	assert_reply("responses",
	    "{'output':[{'type':'function_call','name':'t','arguments':{'a':1}}]}", call);
	assert_fails("openai", 200, "{'choices':[{'message':{},'finish_reason':'length'}]}",
	    MODEL_CUT_OFF, "max_tokens");
	assert_fails("anthropic", 200, "{'content':[],'stop_reason':'max_tokens'}",
	    MODEL_CUT_OFF, "max_tokens");
	assert_fails("responses", 200, "{'output':[],'status':'incomplete'}",
	    MODEL_CUT_OFF, "incomplete");
	assert_fails("openai", 200, "{'status':'ok'}", MODEL_MALFORMED, "url");
}

TEST(reader_gives_no_reply_that_was_cut_off_or_refused)
{
	assert_fails("anthropic", 200,
	    TOOL_USE GROW(0, "'partial_json':'{'") STOP("max_tokens"),
	    MODEL_CUT_OFF, "max_tokens");
	assert_fails("openai", 200, CALL("'function':{'name':'t'}") FINISH("length"),
	    MODEL_CUT_OFF, "max_tokens");
	assert_fails("responses", 200, DATA("{'type':'response.incomplete'}"),
	    MODEL_CUT_OFF, "incomplete");
	assert_fails("anthropic", 200, TOOL_USE STOP("schema_enforcement_failed"),
	    MODEL_MALFORMED, "schemas");
	assert_fails("anthropic", 200, STOP("refusal"), MODEL_REFUSED, "declines");
	assert_fails("responses", 200,
	    ITEM("'type':'message','content':[{'type':'refusal'}]") COMPLETED,
	    MODEL_REFUSED, "declines");
}

TEST(reader_says_which_call_has_broken_arguments)
{
	const char *words = "the call to t must be a JSON object";
	assert_fails("openai", 200,
	    CALL("'function':{'name':'t','arguments':'{1'}") FINISH("stop"),
	    MODEL_MALFORMED, words);
	assert_fails("anthropic", 200,
	    TOOL_USE GROW(0, "'partial_json':'[]'") STOP("tool_use"),
	    MODEL_MALFORMED, words);
	assert_fails("responses", 200,
	    ITEM("'type':'function_call','name':'t','arguments':'7'") COMPLETED,
	    MODEL_MALFORMED, words);
}

TEST(reader_replays_arguments_as_valid_text)
{
	assert_reply("openai",
	    CALL("'function':{'name':'t','arguments':''}") FINISH("stop"),
	    "'arguments':'{}'");
	assert_reply("openai",
	    CALL("'function':{'name':'t','arguments':{'n':1}}") FINISH("stop"),
	    "'arguments':'{\\'n\\':1}'");
}

TEST(reader_joins_calls_by_index_or_else_by_order)
{
	assert_reply("openai",
	    CALL("'index':0,'id':'call_aaaaaaaaaa','function':{'name':'a','arguments':'{'}")
	    CALL("'index':1,'id':'call_bbbbbbbbbb','function':{'name':'b'}")
	    CALL("'index':0,'function':{'arguments':'}'}")
	    CALL("'index':1,'id':'call_cccccccccc','function':{'name':'c'}")
	    CALL("'id':'call_dddddddddd','function':{'name':'d.e','arguments':'{'}")
	    CALL("'function':{'arguments':'}'}") FINISH("stop"),
	    "'calls':[{'id':'call_aaaaaaaaaa','name':'a','args':{}},{'id':'call_bbbbbbbbbb','name':'b','args':{}},"
	    "{'id':'call_cccccccccc','name':'c','args':{}},{'id':'call_dddddddddd','name':'d_e','args':{}}]");
}

TEST(reader_replaces_ids_that_are_missing_odd_or_repeated)
{
	const char *const ids[] = { "", "call_0", "odd id with spaces", "call_seen_before" };
	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
		g_autofree char *stream =
		    g_strdup_printf(CALL("'id':'%s','function':{'name':'t'}") FINISH("stop"), ids[i]);
		g_auto(Outcome) outcome = read_response("openai", 200, stream);
		const json_t *calls = json_object_get(outcome.result.reply, "calls");
		const char *id = field_str(json_array_get(calls, 0), "id");
		assert_true(g_regex_match_simple("^[a-z0-9]{9}$", id, 0, 0));
		assert_contains(strstr(outcome.reply, "'raw'"), id);
	}
}

TEST(reader_keeps_the_fields_in_which_vendors_reason)
{
	assert_reply("openai",
	    DELTA("'reasoning_content':'a'") DELTA("'reasoning_content':'b'") FINISH("stop"),
	    "'reasoning_content':'ab'");
	assert_reply("openai",
	    CALL("'function':{'name':'t'},'extra_content':{'google':1}") FINISH("stop"),
	    "'extra_content':{'google':1}");
	assert_reply("openai",
	    DELTA("'reasoning_details':[{'type':'reasoning.text','text':'a'}]")
	    DELTA("'reasoning_details':[{'type':'reasoning.text','text':'b','signature':'s'},{'type':'reasoning.encrypted'}]") FINISH("stop"),
	    "[{'type':'reasoning.text','text':'ab','signature':'s'},{'type':'reasoning.encrypted'}]");
	assert_reply("responses",
	    ITEM("'type':'reasoning','encrypted_content':'x'") ITEM("'type':'message','phase':'p'") ITEM("'type':'reasoning'") COMPLETED,
	    "'raw':[{'type':'reasoning','encrypted_content':'x'},{'type':'message','phase':'p'}]");
}

TEST(reader_finds_an_error_inside_a_200)
{
	assert_fails("openai", 200, "{'error':{'code':402,'message':'pay'}}",
	    MODEL_LOCKED_OUT, "pay");
	assert_fails("openai", 200,
	    DELTA("'content':'a'") DATA("{'error':{'code':502,'message':'gone'}}") FINISH("stop"),
	    MODEL_UNAVAILABLE, "gone");
	assert_fails("anthropic", 200,
	    "event: error\n" DATA("{'type':'error','error':{'type':'overloaded_error','message':'busy'}}"),
	    MODEL_UNAVAILABLE, "busy");
	assert_fails("responses", 200,
	    DATA("{'type':'response.failed','response':{'error':{'code':'context_length_exceeded','message':'big'}}}"),
	    MODEL_TOO_LONG, "big");
}
/* clang-format on */

TEST(reader_tells_what_an_error_calls_for)
{
	static const struct {
		long status;
		const char *body;
		ModelStatus expected;
	} cases[] = {
		{ 429, "{'error':{'type':'rate_limit_error'}}", MODEL_UNAVAILABLE },
		{ 502, "<html>bad \xff gateway", MODEL_UNAVAILABLE },
		{ 429, "{'error':{'type':'insufficient_quota'}}", MODEL_LOCKED_OUT },
		{ 429,
		    "{'error':{'type':'rate_limit_error','details':{'error_code':'enforced_spend_limit_reached'}}}",
		    MODEL_LOCKED_OUT },
		{ 400, "{'error':{'message':'Your credit balance is too low'}}",
		    MODEL_LOCKED_OUT },
		{ 400, "[{'error':{'message':'API key not valid.'}}]", MODEL_LOCKED_OUT },
		{ 404, "404 page not found", MODEL_LOCKED_OUT },
		{ 301, "", MODEL_LOCKED_OUT },
		{ 400, "{'error':{'message':'prompt is too long: 9 tokens > 8'}}",
		    MODEL_TOO_LONG },
		{ 400, "{'error':{'type':'exceed_context_size_error'}}", MODEL_TOO_LONG },
		{ 400, "{'error':{'details':{'error_code':'media_processing_failed'}}}",
		    MODEL_BAD_MEDIA },
		{ 500, "{'error':'image input is not supported'}", MODEL_BAD_MEDIA },
		{ 413, "", MODEL_BAD_MEDIA },
		{ 400, "{'error':{'message':'bound to a different conversation'}}",
		    MODEL_BAD_REASONING },
		{ 400, "{'error':{'code':'invalid_encrypted_content'}}",
		    MODEL_BAD_REASONING },
		{ 400, "{'error':{'message':'no'}}", MODEL_REJECTED },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_fails(
		    "openai", cases[i].status, cases[i].body, cases[i].expected, "HTTP ");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reader_takes_events_however_their_lines_are_written),
		cmocka_unit_test(
		    reader_keeps_anthropics_blocks_in_order_with_their_signatures),
		cmocka_unit_test(reader_asks_to_go_on_after_a_paused_turn),
		cmocka_unit_test(reader_counts_cached_tokens_as_part_of_the_prompt),
		cmocka_unit_test(reader_estimates_usage_only_for_work_that_was_done),
		cmocka_unit_test(reader_gives_no_reply_from_a_stream_that_is_not_whole),
		cmocka_unit_test(reader_takes_a_reply_that_is_not_streamed),
		cmocka_unit_test(reader_gives_no_reply_that_was_cut_off_or_refused),
		cmocka_unit_test(reader_says_which_call_has_broken_arguments),
		cmocka_unit_test(reader_replays_arguments_as_valid_text),
		cmocka_unit_test(reader_joins_calls_by_index_or_else_by_order),
		cmocka_unit_test(reader_replaces_ids_that_are_missing_odd_or_repeated),
		cmocka_unit_test(reader_keeps_the_fields_in_which_vendors_reason),
		cmocka_unit_test(reader_finds_an_error_inside_a_200),
		cmocka_unit_test(reader_tells_what_an_error_calls_for),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
