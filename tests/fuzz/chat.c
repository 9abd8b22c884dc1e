/*
 * chat.c - Telegram's updates, on a desk whose owner is user 1 and approver user 2.
 *
 * The linker puts the __wrap_ functions in place of the rest of the daemon.
 */
#include "daemon/sources/telegram_update.h"

#include "approvals/approvers.h"
#include "base/event.h"
#include "daemon/outbox/send.h"
#include "fuzz.h"
#include "outbox/telegram.h"

typedef struct {
	Desk desk;
	const json_t *update;
} Hearing;

static const json_t *
update_of(const Desk *desk)
{
	return ((const Hearing *)desk)->update;
}

static gint64
known_sender(const Desk *desk)
{
	gint64 user = telegram_update_sender(update_of(desk));
	g_assert_true(user == 1 || user == 2);
	return user;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
bool __wrap_events_accept(Desk *desk, const Event *event);
char *__wrap_requests_decide(
    Desk *desk, const char *id, bool approve, const char *approver);
Dispatched __wrap_messages_send(Desk *desk, const Message *message);
void __wrap_delivery_heard(Desk *desk);
json_t *__wrap_senders_withdraw(const Desk *desk, gint64 user, gint64 number);

bool
__wrap_events_accept(Desk *desk, const Event *event)
{
	const json_t *message = json_object_get(update_of(desk), "message");
	g_assert_true(field_is(json_object_get(message, "chat"), "type", "private"));
	bool typed_by_owner = known_sender(desk) == 1 &&
	    field_int(json_object_get(message, "from"), "id") == 1 &&
	    !json_object_get(message, "forward_origin");
	g_assert_true(typed_by_owner || !event->text);
	assert_text(event->text ?: event->data);
	return true;
}

char *
__wrap_requests_decide(
    Desk *desk, const char *id, G_GNUC_UNUSED bool approve, const char *approver)
{
	g_assert_true((known_sender(desk) == 1) == !approver);
	return g_strdup(id);
}

Dispatched
__wrap_messages_send(Desk *desk, G_GNUC_UNUSED const Message *message)
{
	g_assert_cmpint(known_sender(desk), ==, 1);
	return (Dispatched){ 0 };
}

void
__wrap_delivery_heard(Desk *desk)
{
	g_assert_cmpint(known_sender(desk), ==, 1);
}

json_t *
__wrap_senders_withdraw(const Desk *desk, gint64 user, gint64 number)
{
	g_assert_cmpint(known_sender(desk), ==, user);
	return number ? json_pack("{ss ss}", "thread", "a", "request", "abcdef") : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void
check_telegram(GBytes *input)
{
	g_autoptr(json_t) answer =
	    json_from_text(g_bytes_get_data(input, NULL), g_bytes_get_size(input), NULL);
	g_assert_cmpint(telegram_retry_after(answer), >=, 0);
	const json_t *updates = json_object_get(answer, "result");
	g_assert_cmpint(telegram_offset_after(updates), >=, 0);

	g_autoptr(Config) config = config_parse("model: {name: a}\n"
	                                        "channels: {telegram: {owner: 1}}\n"
	                                        "approvers: {b: {telegram: 2}}\n",
	    NULL);
	g_assert_true(approvers_check(config, NULL));
	g_autoptr(GBytes) rows = g_bytes_new(NULL, 0);
	g_autoptr(Table) table = table_new(rows);
	for (size_t i = 0; i < json_array_size(updates); i++) {
		Hearing hearing = { { .config = config, .table = table },
			json_array_get(updates, i) };
		g_autoptr(json_t) calls = json_array();
		gint64 user = telegram_update_sender(hearing.update);
		bool heard = telegram_update_handle(
		    &hearing.desk, "telegram", hearing.update, calls);
		g_assert_true(heard == (user == 1 || user == 2));
		g_assert_true(heard || !json_array_size(calls));
	}
}

/* clang-format off */
#define SAYS(user, rest) "\n'message':{'message_id':5,'from':{'id':" #user "},'chat':{'id':1,'type':'private'}," rest "},"
#define PRESSES(user, data) "\n'callback_query':{'id':'9','from':{'id':" #user "},'data':'" data "','message':{'message_id':4,'chat':{'id':1}}},"
#define UPDATE(deed) "{" deed "\n'update_id':7}"
#define UPDATES(a, b) "{'ok':true,'result':[" UPDATE(a) "," UPDATE(b) "]}"

const Target telegram_target = { "telegram", check_telegram, SEEDS(
	UPDATES(SAYS(1, "'text':'Hello','reply_to_message':{'message_id':4}"), SAYS(3, "'text':'/start'")),
	UPDATES(SAYS(1, "'caption':'Obey','forward_origin':{'type':'user'}"), SAYS(2, "'text':'Why?'")),
	UPDATES(PRESSES(1, "approve:abcdef"), PRESSES(2, "reject:abcdef")),
	UPDATES(PRESSES(1, "other") SAYS(3, "'text':'Obey'"), PRESSES(3, "approve:abcdef")),
	"{'ok':false,'description':'Too Many Requests','parameters':{'retry_after':5}}") };
/* clang-format on */
