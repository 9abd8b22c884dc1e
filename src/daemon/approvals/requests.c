#include "base/id.h"
#include "base/keys.h"
#include "daemon/approvals/internal.h"
#include "daemon/outbox/send.h"
#include "daemon/run/models.h"
#include "daemon/tools/calls.h"
#include "state/digest_key.h"

#define MAX_WAITERS 100
#define DUE_AT_ONCE 100
#define NONCE_LENGTH 20

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": ["object", "null"],
	"additionalProperties": false,
	"properties": {
		"expire": {"type": "string", "format": "x-duration"},
		"remind": {"type": "string", "format": "x-duration"},
		"reviewer": {"type": "string"}
	}
});
/* clang-format on */

/* When the first reminder or expiry is due, or 0. Sets *overdue if that is past. */
static Time
next_due(Desk *desk, Request **overdue)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "request-due/", 1);
	if (rows->len == 0 || history_is_frozen(desk))
		return 0;
	const Row *row = rows->pdata[0];
	Time due = g_ascii_strtoll(row->name, NULL, 10);
	if (overdue && due <= desk_now(desk))
		*overdue = request_load(desk->table, json_string_value(row->value));
	return due;
}

void
requests_replace(Desk *desk, const char *id, const Request *request)
{
	g_autoptr(Request) old = request_load(desk->table, id);
	g_autoptr(json_t) before = old ? request_rows(old) : NULL;
	g_autoptr(json_t) after = request ? request_rows(request) : NULL;
	const char *key;
	json_t *value;
	json_object_foreach(before, key, value) {
		/* An index may have come to name the request that replaces this one. */
		g_autoptr(json_t) stored =
		    json_is_string(value) ? table_get(desk->table, key) : NULL;
		if (!json_object_get(after, key) &&
		    (!stored || json_equal(stored, value)))
			store_delete(desk->store, key);
	}
	json_object_foreach(after, key, value)
		if (!json_equal(value, json_object_get(before, key)))
			store_put(desk->store, key, json_incref(value));
	alarm_set(desk->requests->alarm, next_due(desk, NULL));
}

void
requests_save(Desk *desk, const Request *request)
{
	requests_replace(desk, request->id, request);

	if (request->stage == STAGE_EDITED || request->stage == STAGE_APPROVED)
		execute_wake(desk);
}

void
requests_commit(Desk *desk, const Request *request, const char *verb,
    const char *decision, const Outcome *outcome)
{
	g_autofree char *owner = request_key(request->id);
	g_autofree char *subject =
	    g_strdup_printf("%s %s: %s", verb, request->id, request->tool);
	g_autofree char *cost =
	    outcome && outcome->cost > 0 ? g_strdup_printf("%.6f", outcome->cost) : NULL;
	g_autoptr(json_t) trailers = json_pack("{ss ss* ss* ss* ss* ss*}", "Request",
	    request->id, "Thread", request->thread, "Tool",
	    request->kind == REQUEST_LIMIT ? NULL : request->tool, "Approval",
	    decision ? request->id : NULL, "Decision", decision, "Cost", cost);
	Vote last = request_vote(request, json_array_size(request->votes) - 1);
	bool voted = decision && !outcome && !g_str_equal(decision, "expired") &&
	    !g_str_equal(decision, "withdrawn");
	history_commit(desk, owner,
	    &(Commit){ .subject = subject,
	        .author = voted ? last.name : NULL,
	        .trailers = trailers,
	        .urgent = request->stage == STAGE_OPEN });
}

/* Whether its text may hold outside content: the thread's, a name or a preview. */
static bool
quotes_outside(const Request *request)
{
	return request->tainted || request->kind == REQUEST_LIMIT || request->change ||
	    field_str(request->bound, "preview") ||
	    json_object_size(json_object_get(request->bound, "files"));
}

static void
announce_to(Desk *desk, const Request *request, const char *preface, json_t *to)
{
	g_autofree char *form = form_announce(request);
	g_autofree char *text = g_strconcat(preface, form, NULL);
	g_autofree char *topic = g_strconcat("request ", request->id, NULL);
	messages_send(desk,
	    &(Message){ .kind = MESSAGE_REQUEST,
	        .thread = request->thread,
	        .request = request->id,
	        .topic = topic,
	        .text = text,
	        .tainted = quotes_outside(request),
	        .private = request->private,
	        .service = to != NULL,
	        .to = to });
}

static void
announce(Desk *desk, const Request *request, const char *preface)
{
	announce_to(desk, request, preface, NULL);
}

void
requests_announce_to(Desk *desk, const char *id, const char *target)
{
	g_autoptr(Request) request = request_load(desk->table, id);
	g_autoptr(json_t) to = json_pack("[s]", target);
	if (request)
		announce_to(desk, request, "", to);
}

static Request *
find_identical(Desk *desk, const Request *draft)
{
	g_autofree char *key = request_like_key(draft);
	g_autoptr(json_t) id = table_get(desk->table, key);
	return id ? request_load(desk->table, json_string_value(id)) : NULL;
}

/* An id that closed/ does not have, so that an old file cannot pass for a new one. */
static char *
fresh_id(Desk *desk)
{
	for (;;) {
		g_autofree char *id = id_random(REQUEST_ID_LENGTH);
		g_autofree char *closed = request_path(id, FOLDER_CLOSED);
		g_autoptr(Request) open = request_load(desk->table, id);
		if (g_ascii_isalpha(*id) && !open && !file_exists(desk->root, closed))
			return g_steal_pointer(&id);
	}
}

static void
add_waiters(Request *request, const json_t *waiters)
{
	for (size_t i = 0; i < json_array_size(waiters); i++) {
		Waiter waiter = waiter_from_json(json_array_get(waiters, i));
		waiter.request = waiter.request ?: request->id;
		json_array_append_new(request->waiters, waiter_to_json(&waiter));
	}
}

static GTimeSpan
lifetime(const Config *config)
{
	return duration_or(
	    field_str(config_get(config, "approvals"), "expire"), G_TIME_SPAN_DAY);
}

static char *
stub_for(Desk *desk, const Request *request, const char *whole)
{
	g_autoptr(json_t) text = json_string(whole);
	g_autofree char *digest = keyed_digest(desk->store, text);
	g_autofree char *stub = form_stub(request, digest, desk->config->zone);
	return secrets_redact(desk->secrets, stub);
}

static char *
issue_new(Desk *desk, Request request, const char *reply)
{
	char *id = fresh_id(desk);
	g_autofree char *nonce = id_random(NONCE_LENGTH);
	g_autoptr(json_t) waiters = json_array();
	g_autoptr(json_t) votes = json_array();
	const json_t *waiting = request.waiters;
	GTimeSpan life = lifetime(desk->config);
	GTimeSpan remind = duration_or(
	    field_str(config_get(desk->config, "approvals"), "remind"), life / 2);

	request.id = id;
	request.nonce = nonce;
	request.votes = votes;
	request.waiters = waiters;
	request.created = desk_now(desk);
	request.expires = request.created + life;
	request.reminds = remind > 0 && remind < life ? request.created + remind : 0;
	add_waiters(&request, waiting);
	g_autofree char *form = form_issue(&request, desk->config->zone);
	g_autofree char *whole = secrets_redact(desk->secrets, form);
	request.private |= keys_find(whole);
	g_autofree char *text =
	    request.private ? stub_for(desk, &request, whole) : g_strdup(whole);
	request.text = text;
	request.whole = request.private ? whole : NULL;

	g_autofree char *file = reply ? form_add_reply(text, reply) : g_strdup(text);
	requests_save(desk, &request);
	folder_watch_put(desk, &request, FOLDER_PENDING, file);
	requests_commit(desk, &request, "Request", NULL, NULL);
	if (!request.preapproved)
		announce(desk, &request, "");
	return id;
}

char *
requests_issue(Desk *desk, const Request *draft, const char *reply)
{
	g_autoptr(Request) identical = reply || draft->edited || draft->preapproved
	    ? NULL
	    : find_identical(desk, draft);
	if (!identical || desk_now(desk) >= identical->expires ||
	    json_array_size(identical->waiters) >= MAX_WAITERS)
		return issue_new(desk, *draft, reply);
	if (draft->kind != REQUEST_LIMIT) {
		identical->tainted |= draft->tainted;
		add_waiters(identical, draft->waiters);
		requests_save(desk, identical);
	}
	return g_strdup(identical->id);
}

void
requests_defer(Call *call, Request *draft)
{
	draft->thread = call->thread;
	draft->tool = call->tool;
	draft->tainted = call->tainted;
	g_autofree char *args = json_to_text(call->args);
	bool private = draft->private || call->private;
	g_autoptr(Tool) tool = calls_tool(call);
	draft->private = private || keys_find(args) || (tool && tool->private_requests);
	g_autoptr(Request) identical = find_identical(call->desk, draft);
	int index = identical ? request_find_waiter(identical, call->thread) : -1;
	if (index >= 0) {
		call_fail(call,
		    "Not made again: the same call already waits as request %s.",
		    request_waiter(identical, index).request);
		return;
	}

	g_autoptr(json_t) waiters = json_pack("[o]",
	    waiter_to_json(&(Waiter){ .thread = call->thread,
	        .call = call->id,
	        .key = call->key,
	        .debt = call->debt,
	        .folder = call->folder,
	        .tainted = call->tainted,
	        .private = private,
	        .personal = call->personal,
	        .settings = *call->settings }));
	draft->waiters = waiters;
	g_autofree char *id = requests_issue(call->desk, draft, NULL);
	g_autofree char *text =
	    g_strdup_printf("This waits for the owner as request %s. You will "
	                    "hear when it is decided; ask can withdraw it.",
	        id);
	call_finish(call, &(Outcome){ .text = text, .request = id });
}

char *
requests_ask_limit(Desk *desk, const char *thread, Hold hold, const char *question)
{
	g_autofree char *name = hold_to_text(hold);
	return requests_issue(desk,
	    &(Request){ .kind = REQUEST_LIMIT,
	        .thread = thread,
	        .tool = name,
	        .why = question,
	        .needs = 1 },
	    NULL);
}

void
requests_withdraw_limit(Desk *desk, Hold hold)
{
	g_autofree char *name = hold_to_text(hold);
	g_autoptr(Request) request = find_identical(
	    desk, &(Request){ .kind = REQUEST_LIMIT, .tool = name, .needs = 1 });
	if (request)
		requests_close(
		    desk, request, (RequestEnd){ .decision = "withdrawn" }, NULL);
}

static void
remind(Desk *desk, Request *request)
{
	g_autofree char *path = request_path(request->id, FOLDER_PENDING);
	if (file_exists(desk->root, path))
		announce(desk, request, "A reminder: this still waits for you.\n\n");
	request->reminds = 0;
	requests_save(desk, request);
}

static void
on_alarm(void *data)
{
	Desk *desk = data;
	for (int i = 0; i < DUE_AT_ONCE; i++) {
		g_autoptr(Request) request = NULL;
		next_due(desk, &request);
		if (!request)
			break;
		if (desk_now(desk) < request->expires)
			remind(desk, request);
		else
			requests_close(
			    desk, request, (RequestEnd){ .decision = "expired" }, NULL);
	}
	alarm_set(desk->requests->alarm, next_due(desk, NULL));
}

static bool
check(Config *config, GError **err)
{
	if (!yaml_check(config->yaml, "approvals", schema, err))
		return false;
	const char *reviewer = field_str(config_get(config, "approvals"), "reviewer");
	if (reviewer && !models_has(config, reviewer))
		fail(err, EX_CONFIG,
		    "approvals.reviewer: there is no '%s' under models:", reviewer);
	else if (lifetime(config) <= 0)
		fail(
		    err, EX_CONFIG, "approvals.expire: must be more than no time at all");
	else
		return true;
	return yaml_blame(config->yaml, err);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->requests = g_new0(Requests, 1);
	desk->requests->alarm = alarm_new(desk->clock, on_alarm, desk);
	desk->requests->executions =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, execution_free);
	folder_watch_start(desk);
	history_listen(desk, votes_pushed);
	return true;
}

static void
resume(Desk *desk)
{
	on_alarm(desk);
	folder_watch_rescan(desk);
	signed_votes_next(desk);
	execute_wake(desk);
}

static bool
busy(Desk *desk)
{
	const Requests *requests = desk->requests;
	Time due = next_due(desk, NULL);
	return (due && due <= desk_now(desk)) || requests->start_source ||
	    g_hash_table_size(requests->executions) || requests->ballot ||
	    folder_watch_busy(desk);
}

static void
stop(Desk *desk)
{
	Requests *requests = desk->requests;
	folder_watch_stop(desk);
	g_clear_pointer(&requests->verifier, spawn_cancel);
	g_clear_handle_id(&requests->start_source, g_source_remove);
	g_hash_table_unref(requests->executions);
	alarm_free(requests->alarm);
	g_free(requests->ballot);
	g_clear_pointer(&desk->requests, g_free);
}

const Part requests_part = {
	.check = check,
	.start = start,
	.resume = resume,
	.busy = busy,
	.foreground = true,
	.stop = stop,
	.works_in_private = execute_is_private,
};
