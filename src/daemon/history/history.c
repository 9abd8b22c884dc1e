#include "daemon/history/history.h"

#include <fcntl.h>

#include "base/keys.h"
#include "daemon/history/committer.h"
#include "daemon/history/git_decisions.h"
#include "history/branch.h"

#define THAW_MS 50

typedef struct History {
	Time started;
	Backlog *backlog;
	Committer *committer;
	GitDecisions *decisions;
	GHashTable *watched; /* top-level folders */
	bool frozen;         /* history_is_frozen() has returned true */
	guint thaw_timer;
} History;

static bool
holds_secret(const Desk *desk, GBytes *bytes)
{
	return secrets_find_in(desk->secrets, bytes) || keys_find_in(bytes);
}

void
history_write(
    Desk *desk, const char *owner, const char *path, GBytes *before, GBytes *after)
{
	History *history = desk->history;
	store_replace(desk->store, path, before, after);
	if (repo_never_tracks(path))
		return;
	/* A file with a secret stays out of the backlog. The search for edits finds it,
	 * and tells the owner. */
	if (holds_secret(desk, after) || keys_find(path)) {
		committer_suspect(history->committer, path);
		return;
	}
	bool blind = repo_is_request(path) || holds_secret(desk, before);
	g_autofree char *date = entry_date(desk_now(desk), desk->config->zone);
	backlog_write(
	    history->backlog, owner, change_new(path, before, after, blind), date);
}

void
history_commit(Desk *desk, const char *owner, const Commit *commit)
{
	/* Redact the texts before they are cut, which could leave half of a secret. */
	g_autofree char *subject = secrets_redact(desk->secrets, commit->subject);
	g_autofree char *body = secrets_redact(desk->secrets, commit->body);
	g_autofree char *draft = entry_message(subject, body, commit->trailers);
	g_autofree char *message = secrets_redact(desk->secrets, draft);
	g_autofree char *date = entry_date(desk_now(desk), desk->config->zone);

	json_t *entry = json_object();
	field_set_str(entry, "message", message);
	field_set_str(entry, "date", date);
	field_set_str(entry, "author", commit->author);
	field_set_str(entry, "merge", commit->merge);
	backlog_commit(desk->history->backlog, owner, entry);
	committer_wake(desk->history->committer, commit->urgent);
}

void
history_listen(Desk *desk, DecisionPushed *pushed)
{
	git_decisions_listen(desk->history->decisions, pushed);
}

void
history_trace(Desk *desk, const char *request, DecisionTraced *traced)
{
	git_decisions_trace(desk->history->decisions, request, traced);
}

static gboolean
thaw(void *data)
{
	Desk *desk = data;
	desk->history->thaw_timer = 0;
	if (!history_is_frozen(desk))
		desk_resume(desk);
	return G_SOURCE_REMOVE;
}

static void
thaw_soon(Desk *desk)
{
	if (!desk->history->thaw_timer)
		desk->history->thaw_timer = g_timeout_add(THAW_MS, thaw, desk);
}

bool
history_is_frozen(Desk *desk)
{
	History *history = desk->history;
	bool in_flux = branch_is_in_flux(desk->root, history->started, desk_now(desk));
	if (in_flux)
		thaw_soon(desk);
	bool frozen = in_flux || branch_is_away(desk->root);
	history->frozen |= frozen;
	return frozen;
}

/* Whether the commit at ref has a file at path. */
static bool
is_committed(const Desk *desk, const char *ref, const char *path)
{
	g_autoptr(Repo) repo = repo_open(desk->path, false, NULL);
	g_autoptr(git_commit) commit = NULL;
	git_oid id;
	if (repo && git_reference_name_to_id(&id, repo->git, ref) == 0)
		git_commit_lookup(&commit, repo->git, &id);
	id = repo_id_at(commit, path);
	return !git_oid_is_zero(&id);
}

bool
history_may_write(Desk *desk, const char *path, GError **err)
{
	if (repo_never_tracks(path) || !branch_is_away(desk->root) ||
	    !(is_committed(desk, BRANCH_REF, path) || is_committed(desk, "HEAD", path)))
		return true;
	return fail(err, EX_TEMPFAIL,
	    "The owner is in the middle of a git rebase, or on another branch, and git would "
	    "undo a change to this file. Nothing was changed. Try again later, or use a new file.");
}

bool
history_explains_absence(Desk *desk, const char *path, Time written)
{
	const History *history = desk->history;
	if (committer_held_back(history->committer, written))
		return true;
	return !backlog_holds(history->backlog, path) &&
	    !committer_is_writing(history->committer) &&
	    !is_committed(desk, BRANCH_REF, path);
}

static void
on_git_change(const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	History *history = desk->history;
	if (mask & IN_ATTRIB)
		return;
	if (history->frozen)
		thaw_soon(desk);
	committer_notify(history->committer);
	git_decisions_notify(history->decisions,
	    !path || g_str_has_prefix(path, ".git/refs/heads/decide"));
}

static void watch_folders(Desk *desk);

static void
on_file_change(const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	History *history = desk->history;
	if (path &&
	    (g_str_equal(path, ".git") || repo_never_tracks(path) ||
	        repo_is_request(path) || backlog_holds(history->backlog, path)))
		return;
	if (!path || mask & IN_ISDIR)
		watch_folders(desk);
	bool widespread =
	    !path || mask & IN_ISDIR || g_str_has_suffix(path, ".gitignore");
	committer_suspect(history->committer, widespread ? NULL : path);
}

/* Watches each top-level folder, since one deep watch on the desk would report all that
 * the spool does. */
static void
watch_folders(Desk *desk)
{
	g_autoptr(GPtrArray) names = file_list(desk->root, ".");
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		autoclose int folder =
		    file_open_beneath(desk->root, name, O_PATH | O_DIRECTORY);
		if (folder >= 0 && !repo_never_tracks(name) &&
		    g_hash_table_add(desk->history->watched, g_strdup(name)))
			watch_add(desk->watch, name, true, on_file_change, desk);
	}
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	History *history = desk->history = g_new0(History, 1);
	history->started = desk_now(desk);
	history->backlog = backlog_open(desk->store, history->started);
	history->committer = committer_new(desk, history->backlog);
	history->decisions = git_decisions_new(desk);
	history->watched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (!desk_is_finishing(desk)) {
		watch_add(desk->watch, ".git", false, on_git_change, desk);
		watch_add(desk->watch, ".git/refs/heads", true, on_git_change, desk);
	}
	watch_add(desk->watch, ".", false, on_file_change, desk);
	watch_folders(desk);
	return true;
}

static void
resume(Desk *desk)
{
	desk->history->frozen = branch_is_away(desk->root);
	git_decisions_notify(desk->history->decisions, true);
}

extern const Part history_part;

static bool
others_are_busy(Desk *desk)
{
	for (const Part *const *part = desk->parts; *part; part++)
		if (*part != &history_part && (*part)->busy && (*part)->busy(desk))
			return true;
	return store_is_busy(desk->store);
}

/* Once the other parts are idle, commit without delay. Only a stopped run's changeset
 * stays open. */
static bool
busy(Desk *desk)
{
	History *history = desk->history;
	if (git_decisions_is_busy(history->decisions) || history->thaw_timer)
		return true;
	if (!others_are_busy(desk)) {
		if (!desk_is_leaving(desk) && backlog_cut(history->backlog))
			committer_wake(history->committer, true);
		committer_hurry(history->committer);
	}
	return committer_is_busy(history->committer) || store_is_busy(desk->store);
}

static void
stop(Desk *desk)
{
	History *history = g_steal_pointer(&desk->history);
	g_clear_handle_id(&history->thaw_timer, g_source_remove);
	git_decisions_free(history->decisions);
	committer_free(history->committer);
	backlog_free(history->backlog);
	g_hash_table_unref(history->watched);
	g_free(history);
}

static void
clock_stepped(Desk *desk, GTimeSpan step)
{
	committer_clock_stepped(desk->history->committer, step);
	desk->history->started = time_shift(desk->history->started, MIN(step, 0));
}

const Part history_part = {
	.start = start,
	.resume = resume,
	.busy = busy,
	.stop = stop,
	.clock_stepped = clock_stepped,
};
