#include "daemon/history/git_decisions.h"

#include "base/id.h"
#include "daemon/outbox/send.h"
#include "history/branch.h"
#include "store/spool_lock.h"
#include "sys/job.h"

#define PUSHED "audit/pushed/"

/* How long a staged move waits for its commit, and so for its committer's name. */
#define COMMIT_WAIT G_TIME_SPAN_MINUTE
#define DEBOUNCE_MS 10
#define FLUX_MS 50
#define UPKEEP_MS 500

typedef struct {
	char *request;
	DecisionTraced *traced;
	gint64 deadline;
	bool staged; /* this and the next are the job's answer */
	GitDecision *decision;
} DecisionTrace;

struct GitDecisions {
	Desk *desk;
	Time started;
	DecisionPushed *pushed;
	GPtrArray *traces;
	bool dirty, maybe_pushed;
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
	DecisionTrace *trace = data;
	g_free(trace->request);
	g_clear_pointer(&trace->decision, decision_free);
	g_free(trace);
}

GitDecisions *
git_decisions_new(Desk *desk)
{
	GitDecisions *watcher = g_new0(GitDecisions, 1);
	watcher->desk = desk;
	watcher->started = desk_now(desk);
	watcher->traces = g_ptr_array_new_with_free_func(trace_free);
	return watcher;
}

static void
clear_job(GitDecisions *watcher)
{
	g_clear_pointer(&watcher->job, job_free);
	g_clear_pointer(&watcher->asked, g_ptr_array_unref);
	g_clear_pointer(&watcher->seen, g_hash_table_unref);
	g_clear_pointer(&watcher->pushes, g_ptr_array_unref);
	g_clear_error(&watcher->error);
}

void
git_decisions_free(GitDecisions *watcher)
{
	clear_job(watcher);
	g_clear_handle_id(&watcher->timer, g_source_remove);
	g_ptr_array_unref(watcher->traces);
	g_free(watcher);
}

static void
read_git(void *data)
{
	GitDecisions *watcher = data;
	g_autoptr(Repo) repo = repo_open(watcher->desk->path, false, NULL);
	for (guint i = 0; repo && i < watcher->asked->len; i++) {
		/* Read the index before the commits, so that a commit made in between is
		 * not missed. */
		DecisionTrace *trace = watcher->asked->pdata[i];
		trace->staged = decision_is_staged(repo, trace->request);
		trace->decision = decision_find(repo, trace->request);
	}
	if (repo && watcher->seen)
		watcher->pushes = decision_pushes(repo, watcher->seen, &watcher->error);
}

static void
take_push(GitDecisions *watcher, const Push *push)
{
	Desk *desk = watcher->desk;
	g_autofree char *key = id_key(PUSHED, push->branch);
	store_put(desk->store, key,
	    json_pack("{ss ss}", "branch", push->branch, "tip", push->tip));

	/* Ignore a foreign push: merging it would bring back what was rebased away, or
	 * forgotten. */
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
	for (guint i = 0; watcher->pushed && i < push->decisions->len; i++)
		watcher->pushed(desk, push->branch, push->decisions->pdata[i]);
}

static void
answer(GitDecisions *watcher, DecisionTrace *asked)
{
	if (!asked->decision && asked->staged && g_get_monotonic_time() < asked->deadline)
		return;
	guint at = 0;
	g_ptr_array_find(watcher->traces, asked, &at);
	DecisionTrace *trace = g_ptr_array_steal_index(watcher->traces, at);
	trace->traced(watcher->desk, trace->request, trace->decision);
	trace_free(trace);
}

static gboolean on_timer(void *data);

static void
wake_in(GitDecisions *watcher, guint milliseconds)
{
	g_clear_handle_id(&watcher->timer, g_source_remove);
	watcher->timer = g_timeout_add(milliseconds, on_timer, watcher);
}

static void
on_git_read(void *data)
{
	GitDecisions *watcher = data;
	if (watcher->error)
		messages_notice(watcher->desk, NULL, "history/push",
		    "Cannot read a push: %s", watcher->error->message);
	for (guint i = 0; watcher->pushes && i < watcher->pushes->len; i++)
		take_push(watcher, watcher->pushes->pdata[i]);
	for (guint i = 0; i < watcher->asked->len; i++)
		answer(watcher, watcher->asked->pdata[i]);
	clear_job(watcher);

	if (watcher->dirty) {
		wake_in(watcher, DEBOUNCE_MS);
	} else if (watcher->maybe_pushed) {
		wake_in(watcher, UPKEEP_MS);
	} else if (watcher->traces->len) {
		GTimeSpan left = ((DecisionTrace *)watcher->traces->pdata[0])->deadline -
		    g_get_monotonic_time();
		wake_in(watcher, MAX(left, 0) / G_TIME_SPAN_MILLISECOND + 1);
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
	GitDecisions *watcher = data;
	Desk *desk = watcher->desk;
	watcher->timer = 0;
	/* `git mv` moves the file first, and writes the index after. */
	if (branch_is_in_flux(desk->root, watcher->started, desk_now(desk))) {
		wake_in(watcher, FLUX_MS);
		return G_SOURCE_REMOVE;
	}

	watcher->dirty = false;
	watcher->asked = g_ptr_array_new();
	g_ptr_array_extend(watcher->asked, watcher->traces, NULL, NULL);
	/* The branches that `forget` is rewriting would pass for pushes. */
	bool later =
	    watcher->maybe_pushed && spool_lock_is_taken(desk->root, SPOOL_LOCK_UPKEEP);
	if (watcher->maybe_pushed && !later && !history_is_frozen(desk))
		watcher->seen = tips_seen(desk);
	watcher->maybe_pushed = later;
	watcher->job = job_start(read_git, on_git_read, watcher);
	return G_SOURCE_REMOVE;
}

void
git_decisions_notify(GitDecisions *watcher, bool pushed)
{
	watcher->maybe_pushed |= pushed;
	if (watcher->dirty || !(pushed || watcher->traces->len))
		return;
	watcher->dirty = true;
	if (!watcher->job)
		wake_in(watcher, desk_is_finishing(watcher->desk) ? 0 : DEBOUNCE_MS);
}

void
git_decisions_listen(GitDecisions *watcher, DecisionPushed *pushed)
{
	watcher->pushed = pushed;
}

static gboolean
is_for(const void *trace, const void *request)
{
	return g_str_equal(((const DecisionTrace *)trace)->request, request);
}

void
git_decisions_trace(GitDecisions *watcher, const char *request, DecisionTraced *traced)
{
	if (g_ptr_array_find_with_equal_func(watcher->traces, request, is_for, NULL))
		return;
	DecisionTrace *trace = g_new0(DecisionTrace, 1);
	trace->request = g_strdup(request);
	trace->traced = traced;
	trace->deadline =
	    desk_is_finishing(watcher->desk) ? 0 : g_get_monotonic_time() + COMMIT_WAIT;
	g_ptr_array_add(watcher->traces, trace);
	git_decisions_notify(watcher, false);
}

bool
git_decisions_is_busy(const GitDecisions *watcher)
{
	return watcher->job || watcher->dirty;
}
