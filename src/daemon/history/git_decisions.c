#include "daemon/history/git_decisions.h"

#include "base/id.h"
#include "daemon/outbox/send.h"
#include "history/branch.h"
#include "sys/job.h"

#define PUSHED "audit/pushed/"

/* How long a staged move waits for its commit, and so for its committer's name. */
#define PATIENCE G_TIME_SPAN_MINUTE
#define GATHER_MS 10
#define FLUX_MS 50

typedef struct {
	char *request;
	AuditTraced *traced;
	gint64 deadline;
	bool staged; /* this and the next are the job's answer */
	GitDecision *decision;
} Trace;

struct GitDecisions {
	Desk *desk;
	Time started;
	AuditPushed *pushed;
	GPtrArray *traces;
	bool stirred, maybe_pushed;
	guint timer;

	/* The job's, while it runs. */
	Job *job;
	GPtrArray *asked;
	GHashTable *seen; /* NULL unless it is to look for pushes */
	GPtrArray *pushes;
	GError *error;
};

static void
trace_free(void *data)
{
	Trace *trace = data;
	g_free(trace->request);
	g_clear_pointer(&trace->decision, decision_free);
	g_free(trace);
}

GitDecisions *
git_decisions_new(Desk *desk)
{
	GitDecisions *moves = g_new0(GitDecisions, 1);
	moves->desk = desk;
	moves->started = desk_now(desk);
	moves->traces = g_ptr_array_new_with_free_func(trace_free);
	return moves;
}

static void
clear_job(GitDecisions *moves)
{
	g_clear_pointer(&moves->job, job_free);
	g_clear_pointer(&moves->asked, g_ptr_array_unref);
	g_clear_pointer(&moves->seen, g_hash_table_unref);
	g_clear_pointer(&moves->pushes, g_ptr_array_unref);
	g_clear_error(&moves->error);
}

void
git_decisions_free(GitDecisions *moves)
{
	clear_job(moves);
	g_clear_handle_id(&moves->timer, g_source_remove);
	g_ptr_array_unref(moves->traces);
	g_free(moves);
}

static void
look(void *data)
{
	GitDecisions *moves = data;
	g_autoptr(Repo) repo = repo_open(moves->desk->path, false, NULL);
	for (guint i = 0; repo && i < moves->asked->len; i++) {
		/* In this order, so that a commit made in between is not missed. */
		Trace *trace = moves->asked->pdata[i];
		trace->staged = decision_is_staged(repo, trace->request);
		trace->decision = decision_find(repo, trace->request);
	}
	if (repo && moves->seen)
		moves->pushes = decision_pushes(repo, moves->seen, &moves->error);
}

static void
take_push(GitDecisions *moves, const Push *push)
{
	Desk *desk = moves->desk;
	g_autofree char *key = id_key(PUSHED, push->branch);
	store_put(desk->store, key,
	    json_pack("{ss ss}", "branch", push->branch, "tip", push->tip));

	/* A merge would bring back what was rebased away, or forgotten. */
	if (push->foreign) {
		messages_notice(desk, NULL, NULL,
		    "The push to %s is ignored, because it carries history that the desk does "
		    "not have. Delete that branch, and decide from a fresh clone.",
		    push->branch);
		return;
	}
	g_autofree char *subject = g_strdup_printf("Record the push to %s", push->branch);
	if (!push->merged)
		history_commit(desk, key,
		    &(Commit){ .subject = subject, .merge = push->tip, .urgent = true });
	for (guint i = 0; moves->pushed && i < push->decisions->len; i++)
		moves->pushed(desk, push->branch, push->decisions->pdata[i]);
}

static void
answer(GitDecisions *moves, Trace *asked)
{
	if (!asked->decision && asked->staged && g_get_monotonic_time() < asked->deadline)
		return;
	guint at = 0;
	g_ptr_array_find(moves->traces, asked, &at);
	Trace *trace = g_ptr_array_steal_index(moves->traces, at);
	trace->traced(moves->desk, trace->request, trace->decision);
	trace_free(trace);
}

static gboolean on_timer(void *data);

static void
wake_in(GitDecisions *moves, guint milliseconds)
{
	g_clear_handle_id(&moves->timer, g_source_remove);
	moves->timer = g_timeout_add(milliseconds, on_timer, moves);
}

static void
looked(void *data)
{
	GitDecisions *moves = data;
	if (moves->error)
		messages_notice(moves->desk, NULL, "history/push",
		    "Cannot read a push: %s", moves->error->message);
	for (guint i = 0; moves->pushes && i < moves->pushes->len; i++)
		take_push(moves, moves->pushes->pdata[i]);
	for (guint i = 0; i < moves->asked->len; i++)
		answer(moves, moves->asked->pdata[i]);
	clear_job(moves);

	if (moves->stirred) {
		wake_in(moves, GATHER_MS);
	} else if (moves->traces->len) {
		GTimeSpan left =
		    ((Trace *)moves->traces->pdata[0])->deadline - g_get_monotonic_time();
		wake_in(moves, MAX(left, 0) / G_TIME_SPAN_MILLISECOND + 1);
	}
}

static GHashTable *
tips_seen(const Desk *desk)
{
	GHashTable *seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, PUSHED, 0);
	for (guint i = 0; i < rows->len; i++) {
		const json_t *row = ((Row *)rows->pdata[i])->value;
		g_hash_table_insert(seen, g_strdup(field_str(row, "branch")),
		    g_strdup(field_str(row, "tip")));
	}
	return seen;
}

static gboolean
on_timer(void *data)
{
	GitDecisions *moves = data;
	Desk *desk = moves->desk;
	moves->timer = 0;
	/* `git mv` moves the file first, and writes the index after. */
	if (branch_is_in_flux(desk->root, moves->started, desk_now(desk))) {
		wake_in(moves, FLUX_MS);
		return G_SOURCE_REMOVE;
	}

	moves->stirred = false;
	moves->asked = g_ptr_array_new();
	g_ptr_array_extend(moves->asked, moves->traces, NULL, NULL);
	if (moves->maybe_pushed && !history_is_frozen(desk))
		moves->seen = tips_seen(desk);
	moves->maybe_pushed = false;
	moves->job = job_start(look, looked, moves);
	return G_SOURCE_REMOVE;
}

void
git_decisions_notify(GitDecisions *moves, bool pushed)
{
	moves->maybe_pushed |= pushed;
	if (moves->stirred || !(pushed || moves->traces->len))
		return;
	moves->stirred = true;
	if (!moves->job)
		wake_in(moves, moves->desk->once ? 0 : GATHER_MS);
}

void
git_decisions_listen(GitDecisions *moves, AuditPushed *pushed)
{
	moves->pushed = pushed;
}

static gboolean
is_for(const void *trace, const void *request)
{
	return g_str_equal(((const Trace *)trace)->request, request);
}

void
git_decisions_trace(GitDecisions *moves, const char *request, AuditTraced *traced)
{
	if (g_ptr_array_find_with_equal_func(moves->traces, request, is_for, NULL))
		return;
	Trace *trace = g_new0(Trace, 1);
	trace->request = g_strdup(request);
	trace->traced = traced;
	trace->deadline = moves->desk->once ? 0 : g_get_monotonic_time() + PATIENCE;
	g_ptr_array_add(moves->traces, trace);
	git_decisions_notify(moves, false);
}

bool
git_decisions_is_busy(const GitDecisions *moves)
{
	return moves->job || moves->stirred;
}
