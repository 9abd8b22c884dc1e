#include "daemon/sources/intake.h"

#include <string.h>

#include "base/text.h"
#include "daemon/approvals/requests.h"
#include "daemon/events/events.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/file_fetch.h"
#include "daemon/sources/inbox.h"
#include "daemon/sources/transcribe.h"
#include "inbox/drop.h"

#define ROWS "intake/"
#define LARGEST_TOGETHER (DROP_LIMIT - 4 * MIB)

/* The first message, while its files are fetched one by one. A crash starts that over. */
typedef struct Intake {
	char *key; /* of its row; NULL if there is none in hand */
	size_t done;
	FileFetch *fetch;
	json_t *spoken;   /* the sender's own words */
	json_t *remarks;  /* for the model */
	json_t *told;     /* for the sender */
	GPtrArray *parts; /* ParcelPart */
	size_t size;      /* of those */
	char *handed;     /* the thread of a message that the inbox is still reading */
} Intake;

static json_t *
message_to_json(const IntakeMessage *message)
{
	return json_pack("{ss ss ss ss* ss* sb sb ss* ss* ss* ss* sO*}", "thread",
	    message->thread, "source", message->source, "sender", message->sender, "id",
	    message->id, "text", message->text, "outside", message->outside, "unasked",
	    message->unasked, "question", message->question, "replies_to",
	    message->replies_to, "approver", message->approver, "group", message->group,
	    "files", message->files);
}

static IntakeMessage
message_from_json(const json_t *row)
{
	return (IntakeMessage){ .thread = field_str(row, "thread"),
		.source = field_str(row, "source"),
		.sender = field_str(row, "sender"),
		.id = field_str(row, "id"),
		.text = field_str(row, "text"),
		.outside = field_bool(row, "outside"),
		.unasked = field_bool(row, "unasked"),
		.question = field_str(row, "question"),
		.replies_to = field_str(row, "replies_to"),
		.approver = field_str(row, "approver"),
		.group = field_str(row, "group"),
		.files = json_object_get(row, "files") };
}

static bool
answers_question(Desk *desk, const IntakeMessage *message, const char *words)
{
	g_autoptr(Request) request =
	    message->question ? request_load(desk->table, message->question) : NULL;
	if (!request || request->kind != REQUEST_QUESTION || message->outside || !*words)
		return false;
	g_autofree char *outcome = requests_decide(
	    desk, request->id, true, message->approver, message->source, words, NULL);
	return outcome != NULL;
}

static void advance(void *data);

static void
on_read_by_inbox(void *data)
{
	g_clear_pointer(&((Desk *)data)->intake->handed, g_free);
	advance(data);
}

/* Files take the way of those from `nightdesk send --attach`, with data before them. */
static void
hand_to_inbox(Desk *desk, const Event *event, GPtrArray *parts)
{
	if (event->data) {
		g_autoptr(GBytes) data =
		    bytes_take_text(g_strconcat(event->data, "\n", NULL));
		g_ptr_array_insert(parts, 0, parcel_part_new(NULL, data));
	}
	g_autoptr(json_t) fields =
	    json_pack("{ss* ss ss ss ss* ss*}", "id", event->id, "thread", event->thread,
	        "source", event->source, "kind", event->message ? "message" : "event",
	        "text", event->text, "replies_to", event->replies_to);
	g_autoptr(GBytes) parcel = g_string_free_to_bytes(parcel_pack(fields, parts));
	desk->intake->handed = g_strdup(event->thread);
	inbox_submit(desk, parcel, on_read_by_inbox);
}

static void
deliver(Desk *desk, const IntakeMessage *message, const char *words, const char *remarks,
    GPtrArray *parts)
{
	if (answers_question(desk, message, words))
		words = "";
	const char *outside = message->outside ? words : "";
	g_autofree char *data =
	    g_strconcat(outside, *outside && *remarks ? "\n" : "", remarks, NULL);
	Event event = { .id = message->id,
		.thread = message->thread,
		.source = message->source,
		.replies_to = message->replies_to,
		.message = !message->unasked,
		.text = message->outside ? NULL : words,
		.data = *data ? data : NULL };
	if (parts && parts->len)
		hand_to_inbox(desk, &event, parts);
	else if (*words || *data)
		events_accept(desk, &event);
}

static void
reset(Intake *intake)
{
	g_clear_pointer(&intake->fetch, file_fetch_cancel);
	g_clear_pointer(&intake->key, g_free);
	intake->done = intake->size = 0;
	json_array_clear(intake->spoken);
	json_array_clear(intake->remarks);
	json_array_clear(intake->told);
	g_ptr_array_set_size(intake->parts, 0);
}

static void
delete_row(Desk *desk, const char *key, const json_t *files)
{
	store_delete(desk->store, key);
	for (size_t i = 0; i < json_array_size(files); i++)
		if (field_str(json_array_get(files, i), "path"))
			store_discard(
			    desk->store, field_str(json_array_get(files, i), "path"));
	if (g_strcmp0(key, desk->intake->key) == 0)
		reset(desk->intake);
}

static void
finish(Desk *desk, const IntakeMessage *message)
{
	Intake *intake = desk->intake;
	if (message->text)
		json_array_insert_new(intake->spoken, 0, json_string(message->text));
	g_autofree char *words = strings_join(intake->spoken, "\n\n");
	g_autofree char *remarks = strings_join(intake->remarks, "\n");
	g_autofree char *told = strings_join(intake->told, "\n");
	if (*told)
		messages_tell(desk, message->sender, message->thread, told);
	deliver(desk, message, words, remarks, intake->parts);
	delete_row(desk, intake->key, message->files);
}

static void
note_failure(
    Intake *intake, const char *name, const char *what, const char *why, const char *then)
{
	json_array_append_new(
	    intake->told, json_sprintf("%s %s: %s. %s", name, what, why, then));
	json_array_append_new(intake->remarks,
	    json_sprintf("[%s %s: %s. The sender has been told.]", name, what, why));
}

static void
add_part(Intake *intake, const char *name, GBytes *bytes)
{
	if (intake->size + g_bytes_get_size(bytes) > LARGEST_TOGETHER) {
		note_failure(intake, name, "was left out",
		    "the files of one message are too large together",
		    "Send it by itself.");
		return;
	}
	intake->size += g_bytes_get_size(bytes);
	g_ptr_array_add(intake->parts, parcel_part_new(name, bytes));
}

static void
on_fetched(const FetchedFile *fetched, void *data)
{
	Desk *desk = data;
	Intake *intake = desk->intake;
	g_autoptr(json_t) row = table_get(desk->table, intake->key);
	IntakeMessage message = message_from_json(row);
	const json_t *file = json_array_get(message.files, intake->done++);
	g_autofree char *name = text_line(field_str(file, "name"), 100);
	g_autofree char *why = secrets_quote(desk->secrets, fetched->failure ?: "", 300);
	bool own_words =
	    fetched->transcript && field_bool(file, "voice") && !message.outside;
	intake->fetch = NULL;

	if (!fetched->bytes)
		note_failure(intake, name, "could not be downloaded", why,
		    "The agent has not seen it; send it again, or with 'nightdesk send --attach'.");
	else if (fetched->failure)
		note_failure(intake, name, "could not be transcribed", why,
		    "The recording is kept, but the agent cannot hear it.");
	if (own_words) {
		json_array_append_new(intake->spoken, json_string(fetched->transcript));
		json_array_append_new(
		    intake->told, json_sprintf("Heard: %s", fetched->transcript));
	} else if (fetched->transcript) {
		json_array_append_new(intake->remarks,
		    json_sprintf("[Transcript of %s]\n%s", name, fetched->transcript));
	}
	if (fetched->bytes && !own_words)
		add_part(intake, name, fetched->bytes);
	advance(desk);
}

/* The row is read anew for each file, since the rest of an album may have joined it. */
static void
advance(void *data)
{
	Desk *desk = data;
	Intake *intake = desk->intake;
	while (!intake->fetch && !intake->handed && !desk_is_leaving(desk) &&
	    !desk_is_paused(desk, NULL)) {
		g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 1);
		if (!rows->len)
			return;
		const Row *row = rows->pdata[0];
		IntakeMessage message = message_from_json(row->value);
		if (g_strcmp0(intake->key, row->key) != 0) {
			reset(intake);
			intake->key = g_strdup(row->key);
		}
		json_t *file = json_array_get(message.files, intake->done);
		if (file)
			intake->fetch = file_fetch_start(
			    desk, message.sender, file, on_fetched, desk);
		else
			finish(desk, &message);
	}
}

static bool
joins_last(Desk *desk, const IntakeMessage *message)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	const Row *last = rows->len ? rows->pdata[rows->len - 1] : NULL;
	if (!last || !message->group || !field_is(last->value, "group", message->group) ||
	    !field_is(last->value, "sender", message->sender) ||
	    field_bool(last->value, "outside") != message->outside ||
	    (message->text && field_str(last->value, "text")))
		return false;
	json_array_extend(json_object_get(last->value, "files"), message->files);
	field_set_str(last->value, "text", message->text);
	secrets_redact_json(desk->secrets, last->value);
	store_put(desk->store, last->key, json_incref(last->value));
	return true;
}

void
intake_submit(Desk *desk, const IntakeMessage *message)
{
	if (!json_array_size(message->files) && !intake_has(desk, message->thread)) {
		deliver(desk, message, message->text ?: "", "", NULL);
		return;
	}
	if (joins_last(desk, message))
		return;
	g_autofree char *uid = events_new_uid(desk), *key = g_strconcat(ROWS, uid, NULL);
	json_t *row = message_to_json(message);
	secrets_redact_json(desk->secrets, row);
	store_put(desk->store, key, row);
	store_then(desk->store, advance, desk);
}

bool
intake_has(const Desk *desk, const char *thread)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	for (guint i = 0; i < rows->len; i++)
		if (field_is(((const Row *)rows->pdata[i])->value, "thread", thread))
			return true;
	return g_strcmp0(desk->intake->handed, thread) == 0;
}

bool
intake_drop(Desk *desk, const char *thread)
{
	bool any = false;
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (!field_is(row->value, "thread", thread))
			continue;
		delete_row(desk, row->key, json_object_get(row->value, "files"));
		any = true;
	}
	if (any)
		store_then(desk->store, advance, desk);
	return any;
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->intake = g_new(Intake, 1);
	*desk->intake = (Intake){ .spoken = json_array(),
		.remarks = json_array(),
		.told = json_array(),
		.parts = g_ptr_array_new_with_free_func(parcel_part_free) };
	return true;
}

static void
resume(Desk *desk)
{
	advance(desk);
}

static bool
busy(Desk *desk)
{
	return desk->intake->fetch && !desk_is_leaving(desk);
}

static void
stop(Desk *desk)
{
	Intake *intake = desk->intake;
	reset(intake);
	g_free(intake->handed);
	json_decref(intake->spoken);
	json_decref(intake->remarks);
	json_decref(intake->told);
	g_ptr_array_unref(intake->parts);
	g_clear_pointer(&desk->intake, g_free);
}

const Part intake_part = {
	.check = transcribe_check,
	.start = start,
	.resume = resume,
	.busy = busy,
	.foreground = true,
	.stop = stop,
};
