#include "daemon/history/forget.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/layout.h"
#include "daemon/history/backlog.h"
#include "forget/marker.h"
#include "forget/rewrite.h"

#define OWNER "forget"
#define EVENT_ROWS "event/"
#define LARGE_TRANSCRIPT ((off_t)(4 * MIB))
#define MOST_KEPT_OPEN 100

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
	plan->unlinked = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(plan->unlinked, (GDestroyNotify)close_fdp);
	if (!(plan->repo = repo_open(desk, false, err)))
		return NULL;
	git_reference_name_to_id(&plan->tip, plan->repo->git, BRANCH_REF);
	if (!(plan->scan = forget_scan_new(plan->repo->root, path, err)) ||
	    !(plan->versions = rewrite_versions(plan->repo, path, err)) ||
	    !learn_versions(plan, err))
		return NULL;

	bool resumed = rewrite_marker_recall(plan->repo->root, path, plan->scan->matcher);
	if (!plan->scan->content && !plan->scan->found->len &&
	    !g_hash_table_size(plan->versions) && !resumed) {
		fail(err, EX_NOINPUT, "the desk has no %s, and neither has git", path);
		return NULL;
	}
	return g_steal_pointer(&plan);
}

/* The file may have been edited, or a version of it committed, since it was learnt. */
static bool
learn_changes(ForgetPlan *plan, GError **err)
{
	if (!forget_scan_is_current(plan->scan)) {
		ForgetScan *scan =
		    forget_scan_new(plan->repo->root, plan->scan->path, err);
		if (!scan)
			return false;
		g_autoptr(json_t) learnt = matcher_save(plan->scan->matcher);
		matcher_load(scan->matcher, learnt);
		forget_scan_free(plan->scan);
		plan->scan = scan;
	}
	guint known = g_hash_table_size(plan->versions);
	return rewrite_add_versions(
	           plan->repo, plan->scan->path, &plan->tip, plan->versions, err) &&
	    (g_hash_table_size(plan->versions) == known || learn_versions(plan, err));
}

bool
forget_search(ForgetPlan *plan, SearchPurpose purpose, GError **err)
{
	if (!learn_changes(plan, err) || !forget_scan_search(plan->scan, purpose, err))
		return false;
	const ForgetScan *scan = plan->scan;
	if (purpose != SEARCH_TO_APPLY)
		name_waiting_events(plan->scan);
	return !scan->requests->len ||
	    fail(err, EX_TEMPFAIL, "%s quotes %s; decide that request first",
	        (char *)scan->requests->pdata[0], scan->path);
}

void
forget_free(ForgetPlan *plan)
{
	g_clear_pointer(&plan->versions, g_hash_table_unref);
	g_clear_pointer(&plan->scan, forget_scan_free);
	g_clear_pointer(&plan->repo, repo_free);
	g_array_unref(plan->unlinked);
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

static void
replace_found(Lease *lease, const ForgetScan *scan, bool removals, const char *date)
{
	for (guint i = 0; i < scan->found->len; i++) {
		const Redaction *redaction = scan->found->pdata[i];
		if (removals == !redaction->after)
			replace(lease, redaction->path, redaction->before,
			    redaction->after, date);
	}
}

/* Freeing a large file takes long, so that is left until the daemon is back. */
static void
keep_open(ForgetPlan *plan, int dir, const char *path)
{
	int held = openat(dir, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	g_array_append_val(plan->unlinked, held);
}

/* The log is empty, so no append names an offset in the files that are replaced. */
static bool
install_transcripts(Lease *lease, ForgetPlan *plan, GError **err)
{
	const ForgetScan *scan = plan->scan;
	for (guint i = 0; i < scan->rewritten->len; i++) {
		const TranscriptScan *transcript = scan->rewritten->pdata[i];
		if (transcript->scanned > LARGE_TRANSCRIPT &&
		    plan->unlinked->len < MOST_KEPT_OPEN)
			keep_open(plan, lease->root, transcript->path);
		if (renameat(lease->root, transcript->draft, lease->root,
		        transcript->path) < 0)
			return fail_errno(err, "replace %s", transcript->path);
	}
	store_sync_dir(lease->store, THREADS_DIR);
	return true;
}

/*
 * What the text is learnt from goes last, so that after a crash the same command finds
 * the quotations that are left.
 */
static bool
apply_redactions(Lease *lease, ForgetPlan *plan, const char *date, GError **err)
{
	const ForgetScan *scan = plan->scan;
	redact_rows(lease, scan);
	replace_found(lease, scan, false, date);
	if (!settle(lease, err) || !install_transcripts(lease, plan, err))
		return false;
	replace_found(lease, scan, true, date);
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
empty_cache(ForgetPlan *plan, int lock, GError **err)
{
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return fail_errno(err, "lock " CACHE_DIR);
	g_autoptr(GPtrArray) names = file_list(plan->repo->root, CACHE_DIR);
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		if (g_str_has_prefix(name, path_within(plan->scan->drafts, CACHE_DIR)))
			continue;
		keep_open(plan, lock, name);
		if (unlinkat(lock, name, 0) < 0 && errno != EISDIR && errno != ENOENT)
			return fail_errno(err, "remove " CACHE_DIR "/%s", name);
	}
	return fsync(lock) == 0 || fail_errno(err, "sync " CACHE_DIR);
}

bool
forget_apply(Lease *lease, ForgetPlan *plan, const char *date, GError **err)
{
	const ForgetScan *scan = plan->scan;
	if (!check_thread_is_over(lease, scan->path, err) ||
	    (plan->history && !rewrite_begin(plan->repo, scan->path, scan->matcher, err)))
		return false;
	autoclose int cache =
	    openat(lease->root, CACHE_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return empty_cache(plan, cache, err) &&
	    apply_redactions(lease, plan, date, err) &&
	    forget_catch_up(lease, plan->repo->path, err);
}

bool
forget_finish(ForgetPlan *plan, GError **err)
{
	const ForgetScan *scan = plan->scan;
	g_array_set_size(plan->unlinked, 0);
	return !plan->history ||
	    rewrite_history(plan->repo, scan->path, plan->versions, scan->matcher, err);
}
