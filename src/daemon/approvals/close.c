#include "approvals/approvers.h"
#include "approvals/arguments.h"
#include "base/id.h"
#include "daemon/approvals/internal.h"
#include "daemon/events/events.h"
#include "daemon/run/budget.h"

static bool
is_approved(const RequestEnd *ending)
{
	return g_str_equal(ending->decision, "approved");
}

/* Appends the voters' replies to text, and the owner's to owner_reply as well. */
static void
append_replies(
    GString *text, GString *owner_reply, const Request *request, const RequestEnd *ending)
{
	for (size_t i = 0; i < json_array_size(request->votes); i++) {
		Vote vote = request_vote(request, i);
		const char *reply = vote.reply;
		if (!reply || g_strcmp0(reply, ending->reply) == 0)
			continue;
		if (g_str_equal(vote.person, OWNER))
			g_string_append_printf(
			    owner_reply, "%s%s", owner_reply->len ? "\n" : "", reply);
		else
			g_string_append_printf(
			    text, "\nThe approver %s wrote: %s", vote.person, reply);
	}
	if (ending->reply)
		g_string_append_printf(
		    owner_reply, "%s%s", owner_reply->len ? "\n" : "", ending->reply);
	if (owner_reply->len)
		g_string_append_printf(text, "\nThe owner wrote: %s", owner_reply->str);
}

/* What follows "Request ID " for the model. */
static char *
describe_end(const Request *request, const RequestEnd *ending, const Outcome *outcome,
    GString *owner_reply)
{
	g_autofree char *summary = request_summary(request);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "(%s) %s%s.", summary,
	    g_str_equal(ending->decision, "expired") ? "" : "was ", ending->decision);
	if (request->kind == REQUEST_CALL && !outcome)
		g_string_append_printf(text, " The call did not run%s%s.",
		    ending->remark ? ": " : "", ending->remark ? ending->remark : "");
	if (request->edited && outcome) {
		g_autofree char *args = arguments_format(request->args);
		append_prefixed(
		    g_string_append(text, " The owner changed its arguments to:\n"), "  ",
		    args);
	}
	append_replies(text, owner_reply, request, ending);
	if (outcome)
		g_string_append_printf(text, "\n%s:\n%s",
		    outcome->error ? "The call's error" : "The call's result",
		    outcome->external ? "" : outcome->text);
	return g_strchomp(g_string_free(text, FALSE));
}

static void
notify_waiter(Desk *desk, const Request *request, size_t index, const RequestEnd *ending,
    const Outcome *outcome)
{
	const Outcome *result = outcome ? outcome : &(Outcome){ 0 };
	Waiter waiter = request_waiter(request, index);
	const char *id = waiter.request;
	bool withdrawn = g_str_equal(ending->decision, "withdrawn");
	bool first = index == 0;
	bool error =
	    outcome ? outcome->error : !g_str_equal(ending->decision, "answered");

	g_autoptr(GString) owner_reply = g_string_new(NULL);
	g_autofree char *rest = describe_end(request, ending, outcome, owner_reply);
	g_autofree char *text = g_strdup_printf("Request %s %s", id, rest);
	g_autofree char *source = g_strconcat("request:", id, NULL);
	g_autoptr(json_t) fields = json_pack("{ss ss* ss sb sb sb sO* sO* sf ss* sb}",
	    "request", id, "call", waiter.call, "tool", request->tool, "ran", result->ran,
	    "error", error, "approved", is_approved(ending), "changed", result->changed,
	    "seen", result->seen, "cost", first ? result->cost : 0.0, "reply",
	    owner_reply->len ? owner_reply->str : NULL, "quiet", withdrawn);
	field_set_flag(fields, "unknown", result->unknown);
	field_set_flag(fields, "answering", waiter.debt == DEBT_REPLY && !withdrawn);
	field_set_array(fields, "saw", result->saw);
	field_set_array(fields, "urls", result->urls);
	field_set_array(fields, "links", result->links);
	events_accept(desk,
	    &(Event){ .thread = waiter.thread,
	        .source = source,
	        .own = true,
	        .text = text,
	        .data = result->external ? result->text : NULL,
	        /* The text repeats the call's arguments, perhaps to a new session. */
	        .tainted = waiter.tainted,
	        .private = waiter.private || result->private,
	        .personal = waiter.personal || result->personal,
	        .media = result->media,
	        .outcome = fields });
}

void
requests_close(
    Desk *desk, const Request *request, RequestEnd ending, const Outcome *outcome)
{
	g_autofree char *reply = folder_watch_reply(desk, request);
	ending.reply = reply;
	ending.time = desk_now(desk);
	if (!outcome)
		execute_stop(desk, request);

	g_autofree char *owner = request_key(request->id);
	g_autofree char *form = form_close(request, &ending, desk->config->zone);
	g_autofree char *verb =
	    g_strdup(is_approved(&ending) ? "close" : ending.decision);
	*verb = g_ascii_toupper(*verb);
	folder_watch_put(desk, request, FOLDER_CLOSED, form);
	signed_votes_keep(desk, request, owner);
	requests_commit(desk, request, verb, ending.decision, outcome);
	requests_replace(desk, request->id, NULL);

	if (g_str_equal(ending.decision, "reissued"))
		return;
	for (size_t i = 0; i < json_array_size(request->waiters); i++)
		notify_waiter(desk, request, i, &ending, outcome);
	if (request->kind == REQUEST_LIMIT && !g_str_equal(ending.decision, "withdrawn"))
		budget_decided(desk, hold_from_text(request->tool), is_approved(&ending));
}

static void
drop_waiter(Desk *desk, Request *request, int index)
{
	json_array_remove(request->waiters, index);
	if (json_array_size(request->waiters) == 0 && request->stage != STAGE_STARTED) {
		requests_close(
		    desk, request, (RequestEnd){ .decision = "withdrawn" }, NULL);
		return;
	}
	requests_save(desk, request);

	/* Stop an execution that has not started: it may be in this waiter's name. */
	if (request->stage != STAGE_STARTED || json_array_size(request->waiters) == 0)
		execute_stop(desk, request);
}

bool
requests_withdraw(Desk *desk, const char *thread, const char *id, GError **err)
{
	g_autofree char *prefix = request_thread_prefix(thread);
	g_autofree char *key = id_key(prefix, id);
	g_autoptr(json_t) current = table_get(desk->table, key);
	g_autoptr(Request) request =
	    request_load(desk->table, current ? json_string_value(current) : id);
	int index = request ? request_find_waiter(request, thread) : -1;
	if (index < 0)
		return fail(err, EX_NOINPUT, "This thread waits for no such request.");
	if (request->stage == STAGE_STARTED)
		return fail(
		    err, EX_TEMPFAIL, "Too late: it was approved, and has started.");

	notify_waiter(
	    desk, request, index, &(RequestEnd){ .decision = "withdrawn" }, NULL);
	drop_waiter(desk, request, index);
	return true;
}

void
requests_withdraw_thread(Desk *desk, const char *thread)
{
	g_autofree char *prefix = request_thread_prefix(thread);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		g_autoptr(Request) request =
		    request_load(desk->table, json_string_value(row->value));
		if (request)
			drop_waiter(desk, request, request_find_waiter(request, thread));
	}
	requests_withdraw_limit(desk, (Hold){ HOLD_RUN, thread });
	requests_withdraw_limit(desk, (Hold){ HOLD_THREAD, thread });
}
