#include "approvals/approvers.h"
#include "approvals/arguments.h"
#include "base/id.h"
#include "daemon/approvals/internal.h"
#include "daemon/events/events.h"
#include "daemon/run/budget.h"

static bool
is_approved(const Ending *ending)
{
	return g_str_equal(ending->decision, "approved");
}

/* What the owner wrote goes to own as well. */
static void
append_replies(GString *text, GString *own, const Request *request, const Ending *ending)
{
	for (size_t i = 0; i < json_array_size(request->votes); i++) {
		const json_t *vote = json_array_get(request->votes, i);
		const char *reply = field_str(vote, "reply");
		if (!reply || g_strcmp0(reply, ending->reply) == 0)
			continue;
		if (field_is(vote, "person", OWNER))
			g_string_append_printf(own, "%s%s", own->len ? "\n" : "", reply);
		else
			g_string_append_printf(text, "\nThe approver %s wrote: %s",
			    field_str(vote, "person"), reply);
	}
	if (ending->reply)
		g_string_append_printf(own, "%s%s", own->len ? "\n" : "", ending->reply);
	if (own->len)
		g_string_append_printf(text, "\nThe owner wrote: %s", own->str);
}

/* What follows "Request ID " for the model. */
static char *
describe_ending(
    const Request *request, const Ending *ending, const Outcome *outcome, GString *own)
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
	append_replies(text, own, request, ending);
	if (outcome)
		g_string_append_printf(text, "\n%s:\n%s",
		    outcome->error ? "The call's error" : "The call's result",
		    outcome->external ? "" : outcome->text);
	return g_strchomp(g_string_free(text, FALSE));
}

static void
tell_waiter(Desk *desk, const Request *request, const json_t *waiter,
    const Ending *ending, const Outcome *outcome)
{
	const Outcome *result = outcome ? outcome : &(Outcome){ 0 };
	const char *id = field_str(waiter, "request");
	bool withdrawn = g_str_equal(ending->decision, "withdrawn");
	bool first = json_array_get(request->waiters, 0) == waiter;
	bool error =
	    outcome ? outcome->error : !g_str_equal(ending->decision, "answered");

	g_autoptr(GString) own = g_string_new(NULL);
	g_autofree char *rest = describe_ending(request, ending, outcome, own);
	g_autofree char *text = g_strdup_printf("Request %s %s", id, rest);
	g_autofree char *source = g_strconcat("request:", id, NULL);
	g_autoptr(json_t) fields =
	    json_pack("{ss ss* ss sb sb sb sO* sO* sf ss* sb}", "request", id, "call",
	        field_str(waiter, "call"), "tool", request->tool, "ran", result->ran,
	        "error", error, "approved", is_approved(ending), "changed",
	        result->changed, "seen", result->seen, "cost", first ? result->cost : 0.0,
	        "reply", own->len ? own->str : NULL, "quiet", withdrawn);
	events_accept(desk,
	    &(Event){ .thread = field_str(waiter, "thread"),
	        .source = source,
	        .own = true,
	        .text = text,
	        .data = result->external ? result->text : NULL,
	        /* It repeats the call, perhaps to a session that is new. */
	        .tainted = field_bool(waiter, "tainted"),
	        .media = result->media,
	        .outcome = fields });
}

void
requests_close(Desk *desk, const Request *request, Ending ending, const Outcome *outcome)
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
		tell_waiter(
		    desk, request, json_array_get(request->waiters, i), &ending, outcome);
	if (request->kind == REQUEST_LIMIT && !g_str_equal(ending.decision, "withdrawn"))
		budget_decided(desk, hold_from_text(request->tool), is_approved(&ending));
}

static void
drop_waiter(Desk *desk, Request *request, int place)
{
	json_array_remove(request->waiters, place);
	if (json_array_size(request->waiters) == 0 && request->stage != STAGE_STARTED) {
		requests_close(desk, request, (Ending){ .decision = "withdrawn" }, NULL);
		return;
	}
	requests_save(desk, request);

	/* Work that has not started is in the name of a waiter, perhaps of this one. */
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
	int place = request ? request_find_waiter(request, thread) : -1;
	if (place < 0)
		return fail(err, EX_NOINPUT, "This thread waits for no such request.");
	if (request->stage == STAGE_STARTED)
		return fail(
		    err, EX_TEMPFAIL, "Too late: it was approved, and has started.");

	tell_waiter(desk, request, json_array_get(request->waiters, place),
	    &(Ending){ .decision = "withdrawn" }, NULL);
	drop_waiter(desk, request, place);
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
