#include "desk/audit/audit.h"

#include <fcntl.h>

#include "desk/audit/committer.h"
#include "desk/audit/moves.h"
#include "desk/parts.h"
#include "history/branch.h"

#define THAW_MS 50

typedef struct Audit {
	Time started;
	Backlog *backlog;
	Committer *committer;
	Moves *moves;
	GHashTable *watched; /* top-level folders */
	bool frozen;         /* someone has been told so */
	guint thaw_timer;
} Audit;

void
audit_write(
    Desk *desk, const char *owner, const char *path, GBytes *before, GBytes *after)
{
	Audit *audit = desk->audit;
	store_replace(desk->store, path, before, after);
	if (repo_never_tracks(path))
		return;
	/* The search for edits will find it, and tell the owner. */
	if (secrets_find_in(desk->secrets, after)) {
		committer_suspect(audit->committer, path);
		return;
	}
	bool blind = repo_is_request(path) || secrets_find_in(desk->secrets, before);
	g_autofree char *date = entry_date(desk_now(desk), desk->config->zone);
	backlog_write(
	    audit->backlog, owner, change_new(path, before, after, blind), date);
}

void
audit_commit(Desk *desk, const char *owner, const Commit *commit)
{
	/* Redacted before they are cut, which could leave half of a secret. */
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
	backlog_commit(desk->audit->backlog, owner, entry);
	committer_wake(desk->audit->committer, commit->urgent);
}

void
audit_listen(Desk *desk, AuditPushed *pushed)
{
	moves_listen(desk->audit->moves, pushed);
}

void
audit_trace(Desk *desk, const char *request, AuditTraced *traced)
{
	moves_trace(desk->audit->moves, request, traced);
}

static gboolean
thaw(void *data)
{
	Desk *desk = data;
	desk->audit->thaw_timer = 0;
	if (!audit_is_frozen(desk))
		desk_resume(desk);
	return G_SOURCE_REMOVE;
}

static void
thaw_soon(Desk *desk)
{
	if (!desk->audit->thaw_timer)
		desk->audit->thaw_timer = g_timeout_add(THAW_MS, thaw, desk);
}

bool
audit_is_frozen(Desk *desk)
{
	Audit *audit = desk->audit;
	bool in_flux = branch_is_in_flux(desk->root, audit->started, desk_now(desk));
	if (in_flux)
		thaw_soon(desk);
	bool frozen = in_flux || branch_is_away(desk->root);
	audit->frozen |= frozen;
	return frozen;
}

static void
heard_git(const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	Audit *audit = desk->audit;
	if (mask & IN_ATTRIB)
		return;
	if (audit->frozen)
		thaw_soon(desk);
	committer_stir(audit->committer);
	moves_stir(
	    audit->moves, !path || g_str_has_prefix(path, ".git/refs/heads/decide"));
}

static void watch_folders(Desk *desk);

static void
heard_file(const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	Audit *audit = desk->audit;
	if (path &&
	    (g_str_equal(path, ".git") || repo_never_tracks(path) ||
	        repo_is_request(path) || backlog_holds(audit->backlog, path)))
		return;
	if (!path || mask & IN_ISDIR)
		watch_folders(desk);
	bool widespread =
	    !path || mask & IN_ISDIR || g_str_has_suffix(path, ".gitignore");
	committer_suspect(audit->committer, widespread ? NULL : path);
}

/* One by one, since a deep watch on the desk would hear all that the spool does. */
static void
watch_folders(Desk *desk)
{
	g_autoptr(GPtrArray) names = file_list(desk->root, ".");
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		autoclose int folder =
		    file_open_beneath(desk->root, name, O_PATH | O_DIRECTORY);
		if (folder >= 0 && !repo_never_tracks(name) &&
		    g_hash_table_add(desk->audit->watched, g_strdup(name)))
			watch_add(desk->watch, name, true, heard_file, desk);
	}
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	Audit *audit = desk->audit = g_new0(Audit, 1);
	audit->started = desk_now(desk);
	audit->backlog = backlog_open(desk->store, audit->started);
	audit->committer = committer_new(desk, audit->backlog);
	audit->moves = moves_new(desk);
	audit->watched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (!desk->once) {
		watch_add(desk->watch, ".git", false, heard_git, desk);
		watch_add(desk->watch, ".git/refs/heads", true, heard_git, desk);
	}
	watch_add(desk->watch, ".", false, heard_file, desk);
	watch_folders(desk);
	return true;
}

static void
resume(Desk *desk)
{
	desk->audit->frozen = branch_is_away(desk->root);
	moves_stir(desk->audit->moves, true);
}

static bool
others_are_busy(Desk *desk)
{
	for (const Part *const *part = parts; *part; part++)
		if (*part != &audit_part && (*part)->busy && (*part)->busy(desk))
			return true;
	return store_is_busy(desk->store);
}

/* Once all else is done there is nothing to gather; only a stopped run stays open. */
static bool
busy(Desk *desk)
{
	Audit *audit = desk->audit;
	if (moves_is_busy(audit->moves) || audit->thaw_timer)
		return true;
	if (!others_are_busy(desk)) {
		if (!desk->leaving && backlog_cut(audit->backlog))
			committer_wake(audit->committer, true);
		committer_hurry(audit->committer);
	}
	return committer_is_busy(audit->committer) || store_is_busy(desk->store);
}

static void
stop(Desk *desk)
{
	Audit *audit = g_steal_pointer(&desk->audit);
	g_clear_handle_id(&audit->thaw_timer, g_source_remove);
	moves_free(audit->moves);
	committer_free(audit->committer);
	backlog_free(audit->backlog);
	g_hash_table_unref(audit->watched);
	g_free(audit);
}

const Part audit_part = { .start = start, .resume = resume, .busy = busy, .stop = stop };
