#include <string.h>

#include "approvals/approvers.h"
#include "approvals/signature.h"
#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/outbox/send.h"

#define MAX_NAME 100

void
votes_prune(Desk *desk, Request *request)
{
	for (size_t i = json_array_size(request->votes); i-- > 0;) {
		Vote vote = request_vote(request, i);
		if (vote.approver &&
		    g_strcmp0(
		        vote.person, approvers_person(desk->config, vote.approver)) != 0)
			json_array_remove(request->votes, i);
	}
}

static void
record(Desk *desk, Request *request, const Vote *vote, const char *person)
{
	g_autofree char *name = text_line(vote->approver ?: vote->name ?: OWNER, MAX_NAME);
	g_autofree char *via = text_line(vote->via, MAX_NAME);
	g_autofree char *whole = secrets_redact(desk->secrets, vote->reply);
	g_autofree char *reply =
	    text_is_blank(whole) ? NULL : text_clip(whole, REPLY_LIMIT, NULL);
	json_array_append_new(request->votes,
	    vote_to_json(&(Vote){ .person = person,
	        .approver = vote->approver,
	        .name = name,
	        .via = via,
	        .at = desk_now(desk),
	        .against = vote->against,
	        .reply = reply,
	        .proof = vote->proof }));
}

static char *
conclude(Desk *desk, Request *request, bool against)
{
	if (request->stage == STAGE_OPEN) {
		desk_count(desk, "approvals_decided", 1);
		desk_count(desk, "approval_wait_seconds",
		    (double)MAX(desk_now(desk) - request->created, 0) / G_USEC_PER_SEC);
	}
	const char *decision = against          ? "rejected"
	    : request->kind == REQUEST_QUESTION ? "answered"
	                                        : "approved";
	if (against || request->kind != REQUEST_CALL) {
		requests_close(desk, request, (RequestEnd){ .decision = decision }, NULL);
		return g_strdup(decision);
	}
	request->stage = STAGE_APPROVED;
	requests_save(desk, request);
	folder_watch_restore(desk, request);
	requests_commit(desk, request, "Approved", decision, NULL);
	return g_strdup(decision);
}

static bool
may_vote(Desk *desk, const Request *request, const Vote *vote, const char *person,
    GError **err)
{
	if (!person)
		return fail(err, EX_NOPERM, "%s is not under approvers:", vote->approver);
	if (request->stage == STAGE_STARTED ||
	    (request->stage != STAGE_OPEN && !vote->against))
		return fail(err, EX_TEMPFAIL, "request %s is already %s", request->id,
		    request->stage == STAGE_EDITED ? "being issued anew" : "approved");
	if (desk_now(desk) >= request->expires)
		return fail(err, EX_TEMPFAIL, "request %s has expired", request->id);
	if (!vote->against && vote->pushed && !vote->approver && request->needs > 1)
		return fail(err, EX_NOPERM,
		    "request %s needs two people, so %s does not count: a pushed approval must be signed with a key under approvers:",
		    request->id, vote->via);
	if (!vote->against && request_has_vote(request, person))
		return fail(err, EX_NOPERM,
		    "request %s is still at 1 of %d: %s has approved it already, and counts once",
		    request->id, request->needs,
		    g_str_equal(person, OWNER)
		        ? "the owner, who is behind every unsigned decision,"
		        : person);
	return true;
}

/* Returns words for the voter. */
static char *
cast(Desk *desk, Request *request, const Vote *vote, GError **err)
{
	const char *person =
	    vote->approver ? approvers_person(desk->config, vote->approver) : OWNER;
	votes_prune(desk, request);
	if (!may_vote(desk, request, vote, person, err))
		return NULL;
	record(desk, request, vote, person);
	size_t count = json_array_size(request->votes);
	if (vote->against || count >= (size_t)request->needs)
		return conclude(desk, request, vote->against);

	char *tally = g_strdup_printf("%zu of %d", count, request->needs);
	requests_save(desk, request);
	folder_watch_restore(desk, request);
	requests_commit(desk, request, "Vote for", tally, NULL);
	messages_notice(desk, request->thread, NULL,
	    "request %s (%s) has %s approvals, from %s; it waits in %s/ for another person",
	    request->id, request->tool, tally, request_vote(request, count - 1).name,
	    folder_path(FOLDER_PENDING));
	return tally;
}

void
votes_post(Desk *desk, Request *request, const Vote *vote)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *words = cast(desk, request, vote, &err);
	if (words)
		return;
	messages_notice(desk, request->thread, NULL, "%s", err->message);
	if (request->stage == STAGE_OPEN) {
		folder_watch_restore(desk, request);
		requests_commit(desk, request, "Restore", NULL, NULL);
	}
}

static void
amend(Desk *desk, Request *request, json_t *edit)
{
	secrets_redact_json(desk->secrets, edit);
	execute_stop(desk, request);
	request->edit = edit;
	request->stage = STAGE_EDITED;
	requests_save(desk, request);
	request->edit = NULL;
}

void
votes_amend(Desk *desk, Request *request, json_t *args, const char *fault)
{
	g_autoptr(json_t) edit = json_pack("{sO* ss*}", "args", args, "fault", fault);
	amend(desk, request, edit);
}

/* Whether the commit's file is as issued. If not, amends the request or says so. */
static bool
check_committed(
    Desk *desk, Request *request, const char *text, const GitDecision *decision)
{
	g_autofree char *path = request_path(request->id, FOLDER_APPROVED);
	g_autoptr(json_t) args = NULL;
	FormState state = form_compare(request, text, path, &args, NULL);
	if (state == FORM_EDITED && request->stage == STAGE_OPEN)
		votes_amend(desk, request, args, NULL);
	else if (state != FORM_INTACT)
		messages_notice(desk, request->thread, NULL,
		    "commit %.12s does not approve request %s: its file is not the one that was issued",
		    decision->commit, request->id);
	return state == FORM_INTACT;
}

void
votes_from_git(
    Desk *desk, Request *request, const char *branch, const GitDecision *decision)
{
	g_autofree char *text = text_decode_bytes(decision->file, NULL);
	g_autofree char *path = request_path(request->id, FOLDER_APPROVED);
	g_autoptr(json_t) args = NULL;
	if (branch && decision->approved &&
	    !check_committed(desk, request, text, decision))
		return;

	g_autofree char *reply = branch ? form_reply(text) : NULL;
	g_autofree char *via = g_strdup_printf("commit %.12s%s%s", decision->commit,
	    branch ? " on " : "", branch ? branch : "");
	g_autofree char *plain_via = text_line(via, MAX_NAME);
	g_autofree char *name = text_line(decision->name, MAX_NAME);
	Vote vote = { .against = !decision->approved,
		.pushed = branch != NULL,
		.name = name,
		.via = plain_via,
		.reply = reply };

	/* A signature covers the commit's copy of the file, not the work tree's. */
	if (decision->signature &&
	    (vote.against ||
	        form_compare(request, text, path, &args, NULL) == FORM_INTACT)) {
		g_autofree char *signature = text_decode_bytes(decision->signature, NULL);
		g_autofree char *payload =
		    g_base64_encode(g_bytes_get_data(decision->payload, NULL),
		        g_bytes_get_size(decision->payload));
		g_autoptr(json_t) payloads = json_pack("[s]", payload);
		if (signed_votes_add(
		        desk, request, &vote, NAMESPACE_GIT, signature, payloads))
			return;
	}
	votes_post(desk, request, &vote);
}

void
votes_pushed(Desk *desk, const char *branch, const GitDecision *decision)
{
	g_autoptr(Request) request = request_load(desk->table, decision->request);
	g_autofree char *id = text_line(decision->request, MAX_NAME);
	if (request)
		votes_from_git(desk, request, branch, decision);
	else
		messages_notice(desk, NULL, NULL,
		    "commit %.12s decides nothing, and nothing was run: no request %s is open",
		    decision->commit, id);
}

char *
requests_decide(Desk *desk, const char *id, bool approve, const char *approver,
    const char *via, const char *reply, GError **err)
{
	g_autoptr(Request) request = request_load(desk->table, id);
	if (!request) {
		fail(err, EX_NOINPUT, "that request is no longer open");
		return NULL;
	}
	return cast(desk, request,
	    &(Vote){
	        .against = !approve, .approver = approver, .via = via, .reply = reply },
	    err);
}

/* {request, always, trust, edited, args, reply} */
void
control_decide(Desk *desk, const json_t *order)
{
	const char *id = field_str(order, "request") ?: "";
	g_autoptr(Request) request = request_load(desk->table, id);
	json_t *args = json_object_get(order, "args");
	bool edited = field_bool(order, "edited") && json_is_object(args);
	if (!request || request->kind != REQUEST_CALL ||
	    (edited && request->stage != STAGE_OPEN)) {
		messages_notice(desk, NULL, NULL,
		    "request %s was not %s: it is no longer open", id,
		    edited ? "edited" : "allowed for good");
	} else if (edited) {
		g_autoptr(json_t) edit =
		    json_pack("{sO sb sb ss*}", "args", args, "approve", true, "always",
		        field_bool(order, "always"), "reply", field_str(order, "reply"));
		amend(desk, request, edit);
	} else if (field_bool(order, "always") || field_bool(order, "trust")) {
		remember_or_tell(desk, request,
		    field_bool(order, "trust") ? REMEMBER_TRUST : REMEMBER_ALWAYS);
	}
}
