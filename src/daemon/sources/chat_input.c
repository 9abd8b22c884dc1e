#include "daemon/sources/chat_input.h"

#include "approvals/approvers.h"
#include "approvals/pending.h"
#include "base/text.h"
#include "daemon/approvals/requests.h"
#include "daemon/outbox/chat_parts.h"
#include "daemon/outbox/delivery.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/intake.h"
#include "daemon/sources/verbs.h"
#include "state/blockers.h"

/* /pending sends so many requests again, so that they can be decided on the spot. */
#define REQUESTS_RESENT 5

typedef struct {
	const char *approver; /* NULL for the channel's owner: */
	bool is_owner;
	const char *target;
	const json_t *part; /* that the input replies to, or NULL */
} Speaker;

bool
chat_thread_is_busy(const Desk *desk, const char *thread)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread);
	g_autofree char *today = time_format_as(desk_now(desk), desk->config->zone, "%F");
	bool due = row->state == STATE_QUEUED && !row->not_before &&
	    !thread_blockers(desk->table, row, today);
	return due || row->state == STATE_RUNNING || intake_has(desk, thread);
}

static void
note_work(ChatSession *session, const char *user, const char *thread)
{
	char *copy = g_strdup(thread);
	g_free(session->user);
	g_free(session->thread);
	session->user = g_strdup(user);
	session->thread = copy;
}

static void
handle_decision(ChatSession *session, const Speaker *speaker, const ChatInput *input)
{
	Desk *desk = session->desk;
	/* A reaction counts only on the part that offered it, which ends a whole request.
	 */
	bool offered = field_int(speaker->part, "offer") & input->choice->offer;
	const char *id = input->request
	    ?: offered ? field_str(speaker->part, "request")
	               : NULL;
	if (!id)
		return;
	g_autoptr(Request) before = request_load(desk->table, id);
	g_autoptr(GError) err = NULL;
	Offer offer = input->choice->offer;
	g_autofree char *words = offer & (OFFER_ALWAYS | OFFER_TRUST)
	    ? requests_remember(desk, id,
	          offer == OFFER_ALWAYS ? REMEMBER_ALWAYS : REMEMBER_TRUST,
	          speaker->approver, session->channel, NULL, &err)
	    : requests_decide(desk, id, offer == OFFER_APPROVE, speaker->approver,
	          session->channel, NULL, &err);
	if (words && speaker->is_owner && before->thread)
		note_work(session, input->user, before->thread);

	g_autoptr(Request) after = request_load(desk->table, id);
	if (session->chat->acknowledge) {
		session->chat->acknowledge(&session->account, input,
		    words ?: err->message, words, after && after->stage == STAGE_OPEN);
		return;
	}
	g_autofree char *line =
	    g_strdup_printf("Request %s: %s.", id, words ?: err->message);
	messages_tell(desk, speaker->target, field_str(speaker->part, "thread"), line);
}

static void
resend_requests(Desk *desk, const char *target)
{
	g_autoptr(json_t) list = pending_list(
	    desk->root, desk->table, desk_now(desk), desk->config->zone, REQUESTS_RESENT);
	for (size_t i = 0; i < json_array_size(list); i++)
		requests_announce_to(
		    desk, field_str(json_array_get(list, i), "id"), target);
}

static void
handle_owner(ChatSession *session, const Speaker *speaker, const ChatInput *input)
{
	Desk *desk = session->desk;
	const char *thread = field_str(speaker->part, "thread") ?: "main", *rest = NULL;
	Verb verb = input->forwarded ? VERB_NONE : verb_parse(input->text, &rest);
	/* A bare /stop means the work that was last started from here. */
	if (verb == VERB_STOP && !speaker->part && session->thread &&
	    chat_thread_is_busy(desk, session->thread))
		thread = session->thread;
	delivery_heard(desk, session->channel, thread);
	if (verb) {
		g_autofree char *answer = verbs_run(desk, verb, thread);
		messages_tell(desk, speaker->target, thread, answer);
	}
	if (verb == VERB_PENDING)
		resend_requests(desk, speaker->target);

	const char *text = verb ? rest : input->text;
	if (text_is_blank(text) && !json_array_size(input->files))
		return;
	intake_submit(desk,
	    &(IntakeMessage){ .thread = thread,
	        .source = session->channel,
	        .sender = speaker->target,
	        .text = text_is_blank(text) ? NULL : text,
	        .outside = input->forwarded,
	        .question = verb ? NULL : field_str(speaker->part, "request"),
	        .replies_to = field_str(speaker->part, "message"),
	        .approver = speaker->approver,
	        .group = input->group,
	        .files = input->files });
	note_work(session, input->user, thread);
}

static void
handle_approver(ChatSession *session, const Speaker *speaker, const ChatInput *input)
{
	const char *rest = NULL;
	g_autofree char *source =
	    g_strconcat(session->channel, ":", speaker->approver, NULL);
	if (!verb_parse(input->text, &rest))
		intake_submit(session->desk,
		    &(IntakeMessage){
		        .thread = field_str(speaker->part, "thread") ?: source,
		        .source = source,
		        .sender = speaker->target,
		        .text = input->text,
		        .outside = true,
		        .unasked = true,
		        .group = input->group,
		        .files = input->files });
}

static void
ignore_stranger(ChatSession *session, const char *user)
{
	desk_count(session->desk, "chat_strangers", 1);
	if (g_strcmp0(user, session->stranger) == 0)
		return;
	g_autofree char *shown = text_line(user, 255);
	report_or_drop(
	    "%s user %s is not paired, and is ignored", session->chat->title, shown);
	g_free(session->stranger);
	session->stranger = g_strdup(user);
}

void
chat_input_handle(ChatSession *session, const ChatInput *input)
{
	Desk *desk = session->desk;
	const json_t *settings = session->account.settings;
	g_autofree char *owner = chat_owner(settings);
	bool is_channels_owner = g_str_equal(input->user, owner);
	const char *approver = is_channels_owner
	    ? NULL
	    : approvers_by_user(desk->config, field_str(settings, "type"), input->user);
	if (!is_channels_owner && !approver) {
		ignore_stranger(session, input->user);
		return;
	}

	g_autofree char *target = g_strjoin("@", session->channel, approver, NULL);
	g_autoptr(json_t) part = chat_part_get(desk, input->user, input->reply_to);
	Speaker speaker = { approver,
		!approver || g_str_equal(approvers_person(desk->config, approver), OWNER),
		target, part };
	if (input->remark)
		messages_tell(desk, target, NULL, input->remark);
	else if (input->choice)
		handle_decision(session, &speaker, input);
	else if (speaker.is_owner)
		handle_owner(session, &speaker, input);
	else
		handle_approver(session, &speaker, input);
}
