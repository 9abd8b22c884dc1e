/*
 * execute.c - run a call that people have approved.
 *
 * An execution checks an approved or edited call once more, and then runs it,
 * issues it anew or gives it up. The binding is the only slow check, so it comes
 * first, and the rest shares the call's transaction.
 */
#include <string.h>

#include "approvals/arguments.h"
#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/tools/authorize.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/logins.h"

#define MAX_OLD_PREVIEW (4 * KIB)

/* The daemon's work on a request that people are done with. */
typedef struct {
	Desk *desk;
	char *id;
	Call *call; /* NULL once it has finished */
} Execution;

void
execution_free(void *data)
{
	Execution *execution = data;
	g_clear_pointer(&execution->call, call_abandon);
	g_free(execution->id);
	g_free(execution);
}

static void
execution_end(Execution *execution)
{
	execute_wake(execution->desk);
	g_hash_table_remove(execution->desk->requests->executions, execution->id);
}

void
execute_stop(Desk *desk, const Request *request)
{
	Execution *execution =
	    g_hash_table_lookup(desk->requests->executions, request->id);
	if (execution && request->stage == STAGE_STARTED)
		calls_cancel(execution->call);
	else if (execution)
		execution_end(execution);
}

static void
on_call_done(G_GNUC_UNUSED const Call *call, const Outcome *outcome, void *data)
{
	Execution *execution = data;
	execution->call = NULL;
	g_autoptr(Request) request = request_load(execution->desk->table, execution->id);
	if (outcome->held) {
		request->stage = STAGE_APPROVED;
		request->runner = NULL;
		requests_save(execution->desk, request);
		execution_end(execution);
		return;
	}
	const char *word = outcome->unknown ? "unknown"
	    : !outcome->error               ? "ran"
	    : outcome->ran                  ? "failed"
	                                    : "not run";
	requests_close(execution->desk, request,
	    (RequestEnd){ .decision = "approved",
	        .outcome = word,
	        .remark = outcome->error ? outcome->text : NULL,
	        .private = outcome->private },
	    outcome);
	execution_end(execution);
}

static char *
describe_change(const Request *request, const Request *draft)
{
	GString *out = g_string_new(NULL);
	g_string_printf(out, "This replaces request %s.\n", request->id);
	if (field_str(request->edit, "fault"))
		g_string_append_printf(out, "An edit was not taken: %s\n",
		    field_str(request->edit, "fault"));
	if (draft->needs > (int)json_array_size(request->votes) &&
	    request->stage == STAGE_APPROVED)
		g_string_append(out, "Its approvals no longer satisfy the policy.\n");
	if (!field_is(request->bound, "tool", field_str(draft->bound, "tool")))
		g_string_append(out, "The tool's files have changed.\n");

	if (!json_equal(request->args, draft->args)) {
		g_autofree char *diff = arguments_diff(request->args, draft->args);
		g_string_append_printf(out, "The arguments were edited:\n%s", diff);
		return g_string_free(out, FALSE);
	}
	if (!json_equal(json_object_get(request->bound, "files"),
	        json_object_get(draft->bound, "files")))
		g_string_append(
		    out, "Files in work/ or elsewhere that it relies on have changed.\n");
	const char *preview = field_str(request->bound, "preview");
	if (preview && !field_is(draft->bound, "preview", preview)) {
		g_autofree char *clipped = text_clip(preview, MAX_OLD_PREVIEW, NULL);
		append_prefixed(
		    g_string_append(out, "The preview has changed. It was:\n"), "- ",
		    clipped);
	}
	return g_string_free(out, FALSE);
}

/*
 * The waiters of an edited request, with new idempotency keys: other arguments make
 * another call, which a remote side must not take for a repeat.
 */
static json_t *
rekeyed_waiters(const Request *request)
{
	json_t *waiters = json_array();
	for (size_t i = 0; i < json_array_size(request->waiters); i++) {
		Waiter waiter = request_waiter(request, i);
		g_autofree char *seed = g_strconcat(waiter.key, request->nonce, NULL);
		g_autofree char *key = text_digest(seed, strlen(seed));
		waiter.key = key;
		json_array_append_new(waiters, waiter_to_json(&waiter));
	}
	return waiters;
}

/*
 * approve --edit covers the new arguments, but no tool or file that has changed. Outside
 * the sandbox it covers no further file either, since the owner has not seen its text.
 */
static bool
is_as_seen(const Call *call, const Request *request, const Request *draft)
{
	g_autoptr(Tool) tool = calls_tool(call);
	const json_t *seen = json_object_get(request->bound, "files");
	const char *path;
	json_t *digest;
	json_object_foreach(json_object_get(draft->bound, "files"), path, digest)
		if (json_object_get(seen, path)
		        ? !json_equal(json_object_get(seen, path), digest)
		        : tool && tool->unconfined)
			return false;
	return field_is(request->bound, "tool", field_str(draft->bound, "tool"));
}

static void
reissue(const Call *call, const Request *request, Request draft)
{
	Desk *desk = call->desk;
	bool edited = !json_equal(request->args, draft.args);
	g_autoptr(json_t) waiters =
	    edited ? rekeyed_waiters(request) : json_incref(request->waiters);
	g_autofree char *change = describe_change(request, &draft);
	g_autofree char *reply = folder_watch_reply(desk, request);
	draft.thread = request->thread;
	draft.reason = request->reason;
	draft.tainted = request->tainted;
	draft.private |= request->private;
	draft.edited = request->edited || edited;
	draft.waiters = waiters;
	draft.change = change;

	bool approve =
	    field_bool(request->edit, "approve") && is_as_seen(call, request, &draft);
	draft.preapproved = approve && draft.needs == 1;
	const char *words = field_str(request->edit, "reply");
	g_autofree char *id = requests_issue(desk, &draft, words ? words : reply);
	g_autofree char *remark = g_strdup_printf("Request %s replaces it.", id);
	g_autoptr(Request) successor = approve ? request_load(desk->table, id) : NULL;
	if (successor && field_bool(request->edit, "always"))
		remember_or_tell(desk, successor, REMEMBER_ALWAYS);
	if (successor)
		votes_post(desk, successor, &(Vote){ .via = "approve --edit" });

	/* Close the old request last: that frees the call from which draft borrows. */
	requests_close(desk, request,
	    (RequestEnd){ .decision = "reissued", .remark = remark }, NULL);
}

/* Ends a call that cannot be made. If an edit is at fault, only the edit is dropped. */
static void
abort_execution(Execution *execution, Request *request, const char *why, bool external)
{
	if (json_object_get(request->edit, "args")) {
		votes_amend(execution->desk, request, NULL, why);
		return;
	}
	g_autofree char *text = g_strconcat("Not run: ", why, NULL);
	requests_close(execution->desk, request,
	    (RequestEnd){
	        .decision = request->stage == STAGE_EDITED ? "voided" : "approved",
	        .outcome = "not run",
	        .remark = why },
	    &(Outcome){ .text = text, .error = true, .external = external });
	execution_end(execution);
}

static bool
is_held(Desk *desk, const Request *request)
{
	Waiter waiter = request_waiter(request, 0);
	g_autofree char *obstacle = request->stage == STAGE_APPROVED
	    ? logins_obstacle(desk, request->tool)
	    : NULL;
	return obstacle || history_is_frozen(desk) ||
	    (request->stage != STAGE_EDITED && desk_is_paused(desk, waiter.thread)) ||
	    !folder_watch_is_unchanged(desk, request);
}

/* --trust edits the tool's files, and after it any version of the tool runs unasked. */
static bool
is_as_bound(const Call *call, const Request *request, json_t *bound)
{
	g_autoptr(Tool) tool = g_str_equal(request->trust, request->tool)
	    ? tool_load(call->desk->path, request->tool, NULL)
	    : NULL;
	g_autoptr(json_t) issued = json_copy(request->bound);
	if (tool && tool->allows_taint)
		field_set_str(issued, "tool", field_str(bound, "tool"));
	return json_equal(bound, issued);
}

static void
on_bound(Call *call, const Binding *binding, void *data)
{
	Execution *execution = data;
	Desk *desk = execution->desk;
	g_autoptr(Request) request = request_load(desk->table, execution->id);
	json_t *bound = binding->bound;
	GateVerdict verdict = bound ? authorize_judge(call, bound) : (GateVerdict){ 0 };
	votes_prune(desk, request);

	if (is_held(desk, request)) {
		execution_end(execution);
	} else if (desk_now(desk) >= request->expires) {
		requests_close(
		    desk, request, (RequestEnd){ .decision = "expired" }, NULL);
	} else if (!bound) {
		abort_execution(execution, request, binding->error, binding->external);
	} else if (verdict.action == ACTION_DENY) {
		abort_execution(
		    execution, request, "the owner's policy now denies this call", false);
	} else if (request->stage == STAGE_EDITED || !is_as_bound(call, request, bound) ||
	    json_array_size(request->votes) < (verdict.action == ACTION_TWO ? 2U : 1U)) {
		reissue(call, request, requests_draft(call, &verdict, binding));
	} else {
		request->stage = STAGE_STARTED;
		request->bound = bound;
		request->runner = json_array_get(request->waiters, 0);
		requests_save(desk, request);
		calls_execute(call);
	}
}

/*
 * After a crash the call may have had its effect, and so have changed its own
 * preview. Resume it if the rest of the binding still holds; else only run its check.
 */
static void
resume_after_crash(Call *call, const Binding *binding, void *data)
{
	const Execution *execution = data;
	g_autoptr(Request) request = request_load(call->desk->table, execution->id);
	if (json_equal(binding->bound, request->bound) &&
	    json_array_size(request->waiters) &&
	    desk_now(call->desk) < request->expires &&
	    authorize_judge(call, binding->bound).action != ACTION_DENY)
		calls_execute(call);
	else
		calls_cancel(call);
}

static void
execution_start(Desk *desk, Request *request)
{
	Execution *execution = g_new0(Execution, 1);
	Waiter waiter = request->runner ? waiter_from_json(request->runner)
	                                : request_waiter(request, 0);
	json_t *edited = json_object_get(request->edit, "args");
	g_autofree char *owner = request_key(request->id);
	execution->desk = desk;
	execution->id = g_strdup(request->id);
	execution->call = call_new(&(Call){ .desk = desk,
	                               .thread = (char *)waiter.thread,
	                               .id = (char *)waiter.call,
	                               .key = (char *)waiter.key,
	                               .folder = (char *)waiter.folder,
	                               .tool = (char *)request->tool,
	                               .args = edited ? edited : request->args,
	                               .why = (char *)request->why,
	                               .owner = owner,
	                               .approval = execution->id,
	                               .tainted = request->tainted,
	                               .private = waiter.private,
	                               .personal = waiter.personal,
	                               .debt = waiter.debt,
	                               .settings = &waiter.settings,
	                               .done = on_call_done,
	                               .data = execution },
	    0);
	g_hash_table_insert(desk->requests->executions, execution->id, execution);

	g_autoptr(GError) err = NULL;
	if (request->stage == STAGE_STARTED)
		binding_hold(execution->call, request->bound, false, resume_after_crash,
		    execution);
	else if (calls_check(execution->call, &err))
		binding_hold(execution->call, request->bound, true, on_bound, execution);
	else
		abort_execution(execution, request, err->message, false);
}

typedef struct {
	Desk *desk;
	Request *found;
} WorkSearch;

static bool
find_work(const char *key, G_GNUC_UNUSED const char *value, G_GNUC_UNUSED size_t size,
    void *data)
{
	WorkSearch *search = data;
	const char *id = strrchr(key, '/') + 1;
	if (g_hash_table_contains(search->desk->requests->executions, id))
		return true;
	g_autoptr(Request) request = request_load(search->desk->table, id);
	if (!is_held(search->desk, request))
		search->found = g_steal_pointer(&request);
	return !search->found;
}

/* An execution that waits for its files takes no worker's place. */
static int
count_working(const Desk *desk)
{
	int count = 0;
	GHashTableIter each;
	g_hash_table_iter_init(&each, desk->requests->executions);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		const Call *call = ((const Execution *)value)->call;
		count += !call || !call->lock || path_lock_is_held(call->lock);
	}
	return count;
}

static gboolean
start_next(void *data)
{
	Desk *desk = data;
	WorkSearch search = { .desk = desk };
	if (count_working(desk) < desk->config->workers)
		table_scan(desk->table, "request-work/", find_work, &search);
	g_autoptr(Request) request = search.found;
	if (request)
		execution_start(desk, request);
	else
		desk->requests->start_source = 0;
	return request != NULL;
}

void
execute_wake(Desk *desk)
{
	if (!desk->requests->start_source)
		desk->requests->start_source =
		    g_idle_add_full(G_PRIORITY_DEFAULT, start_next, desk, NULL);
}

bool
execute_is_private(const Desk *desk, const char *thread)
{
	if (!desk->requests)
		return false;
	GHashTableIter each;
	g_hash_table_iter_init(&each, desk->requests->executions);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		const Call *call = ((const Execution *)value)->call;
		if (call && call->private && g_str_equal(call->thread, thread))
			return true;
	}
	return false;
}
