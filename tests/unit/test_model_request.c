#include "unit.h"

#include <string.h>

#include "model/api.h"
#include "model/parameters.h"

#define ANTHROPIC "{'name':'m','api':'anthropic'}"
#define CHAT "{'name':'m','url':'http://h/v1'}"
#define RESPONSES "{'name':'m'}"

#define ASKED "{'type':'input','text':'hi'}"
#define CALLED                                                                           \
	"{'type':'reply','text':'','calls':[{'id':'a','name':'t','args':{'n':1}},"       \
	"{'id':'b','name':'t','args':{}}]}"
#define RESULT(id, more) "{'type':'result','id':'" id "'," more "}"
#define PICTURE "'text':'see','media':[{'type':'image/png','path':'p.png'}]"

static const char *const every_api[] = { ANTHROPIC, CHAT, RESPONSES };

static Model *
given_model(const char *options)
{
	g_autoptr(json_t) json = given_json(options);
	return model_new(json, -1);
}

/* The body, with ' for ". */
static char *
request(const char *options, const char *turns_text)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "p.png", "PNG");
	g_autoptr(Model) model = given_model(options);
	g_autoptr(json_t) tools = given_json("[{'name':'t','description':'d'}]");
	g_autoptr(Prompt) prompt = prompt_new("be brief", tools);
	g_autoptr(json_t) turns = given_json(turns_text);
	g_autoptr(GBytes) body = model_request(model, prompt, turns, scratch->fd);

	char *text = g_strndup(g_bytes_get_data(body, NULL), g_bytes_get_size(body));
	g_autoptr(json_t) parsed = json_from_text(text, strlen(text), NULL);
	assert_non_null(parsed);
	return g_strdelimit(text, "\"", '\'');
}

static void
assert_sends(const char *options, const char *turns, const char *part)
{
	g_autofree char *body = request(options, turns);
	assert_contains(body, part);
}

static void
assert_parameters(const char *schema_text, const char *expected)
{
	g_autoptr(json_t) schema = given_json(schema_text);
	g_autoptr(json_t) renamed = json_object();
	g_autoptr(json_t) wire = parameters_for_wire(schema, renamed);
	g_autofree char *text = json_to_text(wire);
	assert_string_equal(g_strdelimit(text, "\"", '\''), expected);
}

TEST(model_sends_a_providers_key_to_that_provider_alone)
{
	g_autoptr(Model) own = given_model("{'name':'claude-sonnet-5-6'}");
	g_autoptr(Model) other =
	    given_model("{'name':'c','api':'anthropic','url':'http://h'}");
	assert_string_equal(own->key, "ANTHROPIC_API_KEY");
	assert_string_equal(own->url, "https://api.anthropic.com/v1");
	assert_null(other->key);
}

TEST(model_takes_a_pasted_endpoint_as_its_base)
{
	g_autoptr(Model) model =
	    given_model("{'name':'m','url':'http://h/v1/chat/completions/'}");
	assert_string_equal(model->url, "http://h/v1");
}

static void
assert_costs(const char *options, Usage usage, double usd)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "prices.yaml",
	    "big-5.6: {input: 2, output: 10, cache_read: 0.1}\n"
	    "groq/open: {input: 1, output: 1}\n"
	    "small: {input: 0.1, output: 0.5, long_prompt: 100000, long_rate: 5}\n");
	g_autoptr(json_t) json = given_json(options);
	g_autoptr(Model) model = model_new(json, scratch->fd);
	assert_float_equal(model_cost(model, &usage), usd, 1e-6);
}

TEST(model_prices_cached_tokens_and_long_prompts)
{
	Usage mixed = { 3000000, 1000000, 1000000, 1000000, 0 };
	assert_costs("{'name':'Big-5-6-20261101'}", mixed, 2 + 0.1 + 2.5 + 10);
	assert_costs("{'name':'maker/big-5.6'}", mixed, 2 + 0.1 + 2.5 + 10);
	assert_costs(
	    "{'name':'m','price':{'input':1,'output':2}}", mixed, 1 + 1 + 1.25 + 2);
	assert_costs("{'name':'big-5.6-pro'}", mixed, 10 + 10 + 12.5 + 50);
	assert_costs("{'name':'open','provider':'groq'}", mixed, 1 + 1 + 1.25 + 1);
	assert_costs("{'name':'open','provider':'ollama'}", mixed, 0);
	assert_costs("{'name':'open:cloud','provider':'ollama'}", mixed, 82.5);
	assert_costs("{'name':'m','url':'http://h','remote':false}", mixed, 0);
	assert_costs("{'name':'small'}", (Usage){ .input = 1, .usd = 6 }, 6);
	assert_costs("{'name':'small'}", (Usage){ .input = 100000 }, 0.01);
	assert_costs("{'name':'small'}", (Usage){ .input = 200000 }, 0.1);
}

TEST(request_only_grows_with_more_turns)
{
	for (size_t i = 0; i < G_N_ELEMENTS(every_api); i++) {
		g_autofree char *first = request(every_api[i], "[" ASKED "]");
		g_autofree char *second = request(every_api[i],
		    "[" ASKED "," ASKED "," CALLED
		    "," RESULT("a", PICTURE) "," RESULT("b", "'text':'2'") "]");
		assert_memory_equal(first, second, strlen(first) - strlen("]}"));
	}
}

TEST(request_leaves_out_a_reply_that_says_nothing)
{
	for (size_t i = 0; i < G_N_ELEMENTS(every_api); i++) {
		g_autofree char *without = request(every_api[i], "[" ASKED "," ASKED "]");
		g_autofree char *with = request(every_api[i],
		    "[" ASKED
		    ",{'type':'reply','text':' ','calls':[],'api':'anthropic','model':'m',"
		    "'raw':[{'type':'thinking'}]}," ASKED "]");
		assert_string_equal(with, without);
	}
}

TEST(request_replays_raw_only_to_the_model_that_made_it)
{
	const char *turns =
	    "[{'type':'reply','text':'plain','api':'anthropic','model':'m',"
	    "'raw':[{'type':'redacted_thinking','data':'x'}]}]";
	assert_sends(
	    ANTHROPIC, turns, "'content':[{'type':'redacted_thinking','data':'x'}]");
	assert_sends("{'name':'n','api':'anthropic'}", turns,
	    "'content':[{'type':'text','text':'plain'}]");
	assert_sends(CHAT, turns, "{'role':'assistant','content':'plain'}");
	assert_sends(RESPONSES, turns, "{'role':'assistant','content':'plain'}");
}

TEST(request_gives_anthropic_a_steps_results_in_one_turn)
{
	assert_sends(ANTHROPIC,
	    "[" CALLED
	    "," RESULT("a", "'text':''") "," RESULT("b", "'text':'no','error':true") "]",
	    "{'role':'user','content':[{'type':'tool_result','tool_use_id':'a','content':'(no text)'},"
	    "{'type':'tool_result','tool_use_id':'b','content':'no','is_error':true}]}");
}

TEST(request_marks_the_system_prompt_and_the_end_for_the_cache)
{
	assert_sends(
	    ANTHROPIC, "[]", "'stream':true,'cache_control':{'type':'ephemeral'}");
	assert_sends(ANTHROPIC, "[]", "'be brief','cache_control':{'type':'ephemeral'}");
}

TEST(request_carries_a_results_image_as_each_api_wants)
{
	const char *turns =
	    "[" CALLED "," RESULT("a", PICTURE) "," RESULT("b", "'text':'2'") "]";
	assert_sends(ANTHROPIC, turns,
	    "'media_type':'image/png','data':'UE5H'}}]},{'type':'tool_result'");
	assert_sends(RESPONSES, turns,
	    "{'type':'input_image','image_url':'data:image/png;base64,UE5H'");
	assert_sends(CHAT, turns, "'tool_call_id':'b','content':'2'},{'role':'user'");
	assert_sends(CHAT, turns, "{'url':'data:image/png;base64,UE5H'}");
}

TEST(request_puts_a_remark_for_media_that_cannot_be_sent)
{
	const char *const media[] = { "'type':'image/png','path':'gone.png'",
		"'type':'image/tiff','path':'p.png'",
		"'type':'image/png','path':'../p.png'" };
	for (size_t i = 0; i < G_N_ELEMENTS(media); i++) {
		g_autofree char *turns = g_strdup_printf(
		    "[{'type':'input','text':'hi','media':[{%s}]}]", media[i]);
		assert_sends(CHAT, turns, "'content':'hi\\n[An attachment is left out: ");
	}
}

TEST(request_names_the_output_limit_as_the_server_reads_it)
{
	assert_sends(CHAT, "[]", "'max_tokens':16000");
	assert_sends("{'name':'m','api':'openai'}", "[]", "'max_completion_tokens'");
	assert_sends(
	    "{'name':'m','url':'http://h','max_tokens_field':'max_completion_tokens'}",
	    "[]", "'max_completion_tokens'");
}

TEST(request_adds_what_some_vendors_insist_on)
{
	assert_sends("{'name':'deepseek-chat','url':'http://h'}", "[" CALLED "]",
	    "'reasoning_content':''");
	assert_sends("{'name':'gemini-3','url':'http://h'}", "[" CALLED "]",
	    "'skip_thought_signature_validator'");
	assert_sends(
	    "{'name':'gpt-6-luna','api':'openai'}", "[]", "'reasoning_effort':'none'");
}

TEST(parameters_become_a_plain_object_at_the_root)
{
	assert_parameters("null", "{'type':'object','properties':{}}");
	assert_parameters(
	    "{'oneOf':[{'properties':{'a':{}},'required':['a']},{'properties':{'b':{}}}]}",
	    "{'type':'object','properties':{'a':{},'b':{}}}");
	assert_parameters(
	    "{'$ref':'#/$defs/A','$defs':{'A':{'properties':{'a':{}},'required':['a']}}}",
	    "{'type':'object','properties':{'a':{}},'required':['a']}");
}

TEST(parameters_lose_private_keywords_but_no_property)
{
	assert_parameters(
	    "{'properties':{'x-id':{'x-mcp-header':'Id','format':'x-duration'},'l':{'type':'array'}}}",
	    "{'type':'object','properties':{'x-id':{},'l':{'type':'array','items':{}}}}");
}

TEST(parameters_keep_the_shape_and_hint_at_the_rest)
{
	static const char *const cases[][2] = {
		{ "{'type':'string','pattern':'(?=a)','maxLength':9999,'nullable':true}",
		    "{'type':'string'}" },
		{ "{'type':'integer','minimum':1,'maximum':9223372036854775807}",
		    "{'type':'integer','minimum':1}" },
		{ "{'type':'object','additionalProperties':'object'}",
		    "{'type':'object'}" },
		{ "{'type':['array','null']}",
		    "{'anyOf':[{'type':'array','items':{}},{'type':'null'}]}" },
		{ "{'type':'str','const':'a'}", "{'type':'string','enum':['a']}" },
		{ "{'enum':[1,2],'default':2}",
		    "{'description':'(one of [1,2]) (default 2)'}" },
		{ "{'oneOf':[{'type':'string'},true]}",
		    "{'anyOf':[{'type':'string'},{}]}" },
		{ "{'allOf':[{'type':'number'}],'description':'d'}",
		    "{'description':'d','type':'number'}" },
		{ "{'$ref':'#'}", "{}" },
		{ "{'$ref':'https://elsewhere'}", "{}" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *given =
		    g_strdup_printf("{'properties':{'p':%s}}", cases[i][0]);
		g_autofree char *sent = g_strdup_printf(
		    "{'type':'object','properties':{'p':%s}}", cases[i][1]);
		assert_parameters(given, sent);
	}
	assert_parameters("{'properties':{'$a':{},'_a':{}},'required':['$a']}",
	    "{'type':'object','properties':{'_a_2':{},'_a':{}},'required':['_a_2']}");
	assert_parameters(
	    "{'oneOf':[{'properties':{'do':{'const':'a'}}},{'properties':{'do':{'const':'b'}}}]}",
	    "{'type':'object','properties':{'do':{'type':'string','enum':['a','b']}}}");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(model_sends_a_providers_key_to_that_provider_alone),
		cmocka_unit_test(model_takes_a_pasted_endpoint_as_its_base),
		cmocka_unit_test(model_prices_cached_tokens_and_long_prompts),
		cmocka_unit_test(request_only_grows_with_more_turns),
		cmocka_unit_test(request_leaves_out_a_reply_that_says_nothing),
		cmocka_unit_test(request_replays_raw_only_to_the_model_that_made_it),
		cmocka_unit_test(request_gives_anthropic_a_steps_results_in_one_turn),
		cmocka_unit_test(
		    request_marks_the_system_prompt_and_the_end_for_the_cache),
		cmocka_unit_test(request_carries_a_results_image_as_each_api_wants),
		cmocka_unit_test(request_puts_a_remark_for_media_that_cannot_be_sent),
		cmocka_unit_test(request_names_the_output_limit_as_the_server_reads_it),
		cmocka_unit_test(request_adds_what_some_vendors_insist_on),
		cmocka_unit_test(parameters_become_a_plain_object_at_the_root),
		cmocka_unit_test(parameters_lose_private_keywords_but_no_property),
		cmocka_unit_test(parameters_keep_the_shape_and_hint_at_the_rest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
