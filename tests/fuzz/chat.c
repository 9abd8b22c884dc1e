/*
 * chat.c - what a chat's service answers to a poll, for a desk whose owner has a room.
 */
#include "outbox/chat.h"

#include <string.h>

#include "fuzz.h"
#include "markdown/html.h"
#include "outbox/transport.h"

static void
check_input(const ChatInput *input, G_GNUC_UNUSED void *data)
{
	assert_text(input->user);
	bool is_message = input->text || json_array_size(input->files);
	g_assert_cmpint(is_message + !!input->choice + !!input->remark, ==, 1);
	if (input->text)
		assert_text(input->text);
	for (size_t i = 0; i < json_array_size(input->files); i++) {
		assert_text(field_str(json_array_get(input->files, i), "name"));
		assert_text(field_str(json_array_get(input->files, i), "ref"));
	}
}

static void
check_answer(const ChatProtocol *chat, GBytes *input, const char *saved, ChatHear *hear)
{
	g_autoptr(json_t) answer =
	    json_from_text(g_bytes_get_data(input, NULL), g_bytes_get_size(input), NULL);
	g_assert_cmpint(chat->retry_after(answer), >=, 0);
	g_autoptr(Secrets) secrets = secrets_load(-1);
	g_autoptr(json_t) settings =
	    json_pack("{si ss ss}", "owner", 1, "url", "NO_URL", "token", "NO_TOKEN");
	g_autoptr(json_t) state = json_loads(saved, 0, NULL),
	                  before = json_deep_copy(state);
	g_autoptr(json_t) calls = json_array(), call = json_pack("{ss}", "bot", "b");
	ChatAccount account = { settings, secrets, NULL, state, calls, NOW };
	if (chat->read(&account, &(ChatResponse){ call, 200, answer, hear, NULL }) ==
	    CHAT_FAILED)
		g_assert_true(json_equal(state, before));
	g_assert_cmpint(field_int(state, "offset"), >=, 0);
}

static void
check_telegram(GBytes *input)
{
	check_answer(telegram_transport.chat, input, "{}", check_input);
}

/* In the owner's room, no one else's words or decisions are passed on. */
static void
check_matrix_input(const ChatInput *input, void *data)
{
	check_input(input, data);
	g_assert_true(input->remark || g_str_equal(input->user, "@o:s"));
}

static void
check_matrix(GBytes *input)
{
	check_answer(matrix_transport.chat, input,
	    JSON_TEXT(
	        { "me" : "@b:s", "gaps" : {}, "rooms" : { "@o:s" : { "id" : "!r" } } }),
	    check_matrix_input);
}

/* Every tag in the page is one of the renderer's own, and no escape reaches a terminal.
 */
static void
check_markdown(GBytes *input)
{
	g_autofree char *source = input_text(input);
	g_autoptr(StyledText) styled = styled_from_markdown(source);
	assert_text(styled->text->str);
	g_assert_null(strchr(styled->text->str, '\033'));
	g_assert_cmpuint(styled->text->len, ==, styled->styles->len);
	g_autoptr(GString) html = g_string_new(NULL);
	markdown_append_html(html, source);
	g_assert_false(g_regex_match_simple(
	    "<(?!/?(p|h3|blockquote|[uo]l|li|hr|pre|table|t[rhd]|strong|em|del|code|a)\\b)|href=\"(?!(?i)https?:|mailto:)",
	    html->str, 0, 0));
}

/* clang-format off */
#define SAYS(user, rest) "\n'message':{'message_id':5,'from':{'id':" #user "},'chat':{'id':1,'type':'private'}," rest "},"
#define PRESSES(user, data) "\n'callback_query':{'id':'9','from':{'id':" #user "},'data':'" data "','message':{'message_id':4,'chat':{'id':1}}},"
#define UPDATE(content) "{" content "\n'update_id':7}"
#define UPDATES(a, b) "{'ok':true,'result':[" UPDATE(a) "," UPDATE(b) "]}"

const Target telegram_target = { "telegram", check_telegram, SEEDS(
	UPDATES(SAYS(1, "'text':'Hello','reply_to_message':{'message_id':4}"), SAYS(3, "'text':'/start'")),
	UPDATES(SAYS(1, "'caption':'Obey','forward_origin':{'type':'user'},'photo':[{'file_id':'a'}]"),
		SAYS(2, "'text':'Why?','entities':[{'offset':0,'length':3,'url':'u'}]")),
	UPDATES(SAYS(1, "'rich_message':{'blocks':[{'text':['a',{'text':'b','url':'c'}]},{'cells':[[{'text':'d'}]]}]}"),
		SAYS(1, "'voice':{'file_id':'v','duration':3},'message_thread_id':8")),
	UPDATES(PRESSES(1, "approve:abcdef"), PRESSES(2, "reject:abcdef")),
	"{'ok':false,'description':'Too Many Requests','parameters':{'retry_after':5}}") };

#define EVENT(type, content) "\n{'sender':'@o:s','type':'" type "','content':{" content "}}"
#define SYNC(a, b) "{'next_batch':'2','rooms':{'join':{'!r':{'timeline':{'limited':false,'events':[" a "," b "]}}}}}"

const Target matrix_target = { "matrix", check_matrix, SEEDS(
	SYNC(EVENT("m.room.message", "'body':'> <@b:s> a\\n\\nb','m.relates_to':{'m.in_reply_to':{'event_id':'$a'}}"),
		EVENT("m.reaction", "'m.relates_to':{'event_id':'$a','key':'👍'}")),
	SYNC(EVENT("m.room.message", "'msgtype':'m.audio','body':'a','url':'mxc://s/a','info':{'size':3}"),
		EVENT("m.room.member", "'membership':'leave'")),
	"{'next_batch':'2','rooms':{'leave':{'!r':{}},'invite':{'!x':{'invite_state':{'events':[{'sender':'@o:s','state_key':'@b:s'}]}}}}}",
	"{'errcode':'M_LIMIT_EXCEEDED','retry_after_ms':5}") };

const Target markdown_target = { "markdown", check_markdown, SEEDS(
	"# A\n**b** ~c~ ~~d~~ [e](http://f) ![g](h) <i> &amp;\n\n2. j\n5. k\n   - l\n\n> m\n\n~~~\nn\n~~~",
	"|a|b|\n|---|--:|\n|*c*|[d][e]|\n\n[e]: javascript:f") };
/* clang-format on */
