#include "daemon/history/forget.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/layout.h"
#include "daemon/history/backlog.h"
#include "forget/marker.h"
#include "forget/rewrite.h"

#define OWNER "forget"
#define EVENT_ROWS "event/"

struct Lease {
	int root;
	Store *store;
	Backlog *backlog;
	GError *error;
};

static bool
learn_versions(ForgetPlan *plan, GError **err)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, plan->versions);
	for (void *id; g_hash_table_iter_next(&each, &id, NULL);) {
		g_autoptr(GBytes) version = repo_read(plan->repo, id, err);
		if (!version)
			return false;
		matcher_learn_note(plan->scan->matcher, version);
	}
	return true;
}

/* A message or an event that waits to be handled is someone's order, and must not change.
 */
static bool
is_waiting_event(const Row *row)
{
	return (g_str_has_prefix(row->key, EVENT_ROWS) ||
	           g_str_has_prefix(row->key, "hook-held/")) &&
	    !field_bool(row->value, "own");
}

/* The scan has named those that have a file. */
static void
name_waiting_events(ForgetScan *scan)
{
	g_autoptr(Table) table = store_peek(scan->root, NULL);
	g_autoptr(GPtrArray) rows = table ? table_rows(table, "", 0) : NULL;
	for (guint i = 0; rows && i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (is_waiting_event(row) && !field_str(row->value, "file") &&
		    matcher_redact_json(scan->matcher, row->value))
			g_ptr_array_add(scan->elsewhere,
			    g_strdup_printf("an event that waits for the thread %s",
			        field_str(row->value, "thread") ?: "of its route"));
	}
}

ForgetPlan *
forget_plan(const char *desk, const char *path, bool history, GError **err)
{
	g_autoptr(ForgetPlan) plan = g_new0(ForgetPlan, 1);
	plan->history = history;
	if (!(plan->repo = repo_open(desk, false, err)) ||
	    !(plan->scan = forget_scan_new(plan->repo->root, path, err)) ||
	    !(plan->versions = rewrite_versions(plan->repo, path, err)) ||
	    !learn_versions(plan, err))
		return NULL;

	bool resumed = rewrite_marker_recall(plan->repo->root, path, plan->scan->matcher);
	if (!plan->scan->content && !plan->scan->found->len &&
	    !g_hash_table_size(plan->versions) && !resumed) {
		fail(err, EX_NOINPUT, "the desk has no %s, and neither has git", path);
		return NULL;
	}
	forget_scan_search(plan->scan);
	name_waiting_events(plan->scan);
	if (plan->scan->requests->len) {
		fail(err, EX_TEMPFAIL, "%s quotes %s; decide that request first",
		    (char *)plan->scan->requests->pdata[0], path);
		return NULL;
	}
	return g_steal_pointer(&plan);
}

void
forget_free(ForgetPlan *plan)
{
	g_clear_pointer(&plan->versions, g_hash_table_unref);
	g_clear_pointer(&plan->scan, forget_scan_free);
	g_clear_pointer(&plan->repo, repo_free);
	g_free(plan);
}

static void
store_failed(const GError *problem, void *data)
{
	Lease *lease = data;
	lease->error = g_error_copy(problem);
}

static bool
settle(Lease *lease, GError **err)
{
	while (!lease->error && store_is_busy(lease->store))
		g_main_context_iteration(NULL, TRUE);
	if (lease->error)
		g_propagate_error(err, g_error_copy(lease->error));
	return !lease->error;
}

Lease *
forget_lease(int root, Time now, GError **err)
{
	g_autoptr(Lease) lease = g_new0(Lease, 1);
	lease->root = root;
	lease->store = store_open(root, &real_disk, store_failed, lease, err);
	if (!lease->store)
		return NULL;
	lease->backlog = backlog_open(lease->store, now);
	return g_steal_pointer(&lease);
}

void
lease_free(Lease *lease)
{
	g_clear_pointer(&lease->backlog, backlog_free);
	g_clear_pointer(&lease->store, store_free);
	g_clear_error(&lease->error);
	g_free(lease);
}

bool
forget_catch_up(Lease *lease, const char *desk, GError **err)
{
	backlog_cut(lease->backlog);
	for (bool more = true; more;) {
		g_autoptr(Batch) batch = batch_new(desk);
		backlog_fill(lease->backlog, batch);
		batch->partial = true;
		if (!settle(lease, err))
			return false;
		batch_run(batch);
		backlog_drop(lease->backlog, batch);
		if (batch->error) {
			g_propagate_error(err, g_steal_pointer(&batch->error));
			return false;
		}
		more = batch->done;
	}
	store_checkpoint(lease->store);
	return settle(lease, err);
}

/* The change is blind, or else a version that git lacks would be committed just before
 * its removal. */
static void
replace(Lease *lease, const char *path, GBytes *before, GBytes *after, const char *date)
{
	store_replace(lease->store, path, before, after);
	if (!repo_never_tracks(path))
		backlog_write(
		    lease->backlog, OWNER, change_new(path, NULL, after, true), date);
}

static bool
may_redact(const Row *row, const Matcher *matcher)
{
	static const char *const work[] = { EVENT_ROWS, "dead/", "keyed/", "request/",
		"thread/", "timer-file/" };
	if (is_waiting_event(row))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(work); i++) {
		g_autofree char *text =
		    g_str_has_prefix(row->key, work[i]) ? json_to_text(row->value) : NULL;
		if (text)
			return matcher_is_related(matcher, text);
	}
	return true;
}

static void
redact_rows(Lease *lease, const ForgetScan *scan)
{
	g_autoptr(GPtrArray) rows = table_rows(store_table(lease->store), "", 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (g_strcmp0(json_string_value(row->value), scan->path) == 0)
			store_delete(lease->store, row->key);
		else if (may_redact(row, scan->matcher) &&
		    matcher_redact_json(scan->matcher, row->value))
			store_put(lease->store, row->key, json_incref(row->value));
	}
}

static json_t *
tombstone(const ForgetPlan *plan, const char *date)
{
	/* The very name of a private note is private. */
	const char *path = plan->scan->path;
	g_autofree char *name = g_utf8_make_valid(
	    g_str_has_prefix(path, "memory/private/") ? "a private note" : path, -1);
	g_autofree char *subject = g_strconcat("Forget ", name, NULL);
	g_autoptr(json_t) trailers = json_pack("{ss}", "Forgotten", name);
	g_autofree char *message = entry_message(subject,
	    plan->history
	        ? "History was rewritten without it. Earlier clones still have it."
	        : NULL,
	    trailers);
	return json_pack(
	    "{ss ss ss}", "message", message, "date", date, "author", "owner");
}

/* Redact and remove in one transaction, so that a crash cannot remove the file and leave
 * its quotations. */
static bool
apply_redactions(Lease *lease, const ForgetPlan *plan, const char *date, GError **err)
{
	const ForgetScan *scan = plan->scan;
	redact_rows(lease, scan);
	for (guint i = 0; i < scan->found->len; i++) {
		const Redaction *redaction = scan->found->pdata[i];
		replace(
		    lease, redaction->path, redaction->before, redaction->after, date);
	}
	replace(lease, scan->path, scan->content, NULL, date);
	backlog_commit(lease->backlog, OWNER, tombstone(plan, date));
	store_checkpoint(lease->store);
	if (!settle(lease, err))
		return false;
	return !file_exists(lease->root, scan->path) ||
	    fail(err, EX_TEMPFAIL, "%s has just been changed; try again", scan->path);
}

static bool
check_thread_is_over(const Lease *lease, const char *path, GError **err)
{
	g_autoptr(GPtrArray) rows = table_rows(store_table(lease->store), "thread/", 0);
	for (guint i = 0; i < rows->len; i++) {
		const char *name = field_str(((Row *)rows->pdata[i])->value, "name");
		g_autofree char *transcript = name ? layout_transcript(name) : NULL;
		if (g_strcmp0(transcript, path) == 0)
			return fail(err, EX_TEMPFAIL,
			    "the thread %s is not over; end it with 'nightdesk cancel'",
			    name);
	}
	return true;
}

/* Removes the cache's files, since SQLite keeps deleted text. Searches wait until lock is
 * closed. */
static bool
empty_cache(int root, int lock, GError **err)
{
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return fail_errno(err, "lock " CACHE_DIR);
	g_autoptr(GPtrArray) names = file_list(root, CACHE_DIR);
	for (guint i = 0; i < names->len; i++)
		if (unlinkat(lock, names->pdata[i], 0) < 0 && errno != EISDIR &&
		    errno != ENOENT)
			return fail_errno(
			    err, "remove " CACHE_DIR "/%s", (char *)names->pdata[i]);
	return fsync(lock) == 0 || fail_errno(err, "sync " CACHE_DIR);
}

bool
forget_apply(Lease *lease, const ForgetPlan *plan, const char *date, GError **err)
{
	const ForgetScan *scan = plan->scan;
	if (!check_thread_is_over(lease, scan->path, err) ||
	    (plan->history && !rewrite_begin(plan->repo, scan->path, scan->matcher, err)))
		return false;
	autoclose int cache =
	    openat(lease->root, CACHE_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!empty_cache(lease->root, cache, err) ||
	    !apply_redactions(lease, plan, date, err) ||
	    !forget_catch_up(lease, plan->repo->path, err))
		return false;
	return !plan->history ||
	    rewrite_history(plan->repo, scan->path, plan->versions, scan->matcher, err);
}
