/*
 * folder_watch.c - turn what a person does under approvals/ into votes and edits.
 *
 * A request's file shows what a person did only once it has stopped changing:
 * a move is two events, a move between disks leaves two files for a moment, and
 * an editor's save leaves none. So only a clean move counts at once. Whatever
 * else is seen is debounced.
 */
#include <string.h>

#include "approvals/signature.h"
#include "base/id.h"
#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/outbox/send.h"

#define DEBOUNCE_MS 500

/* Where a request's file is, and what it says. */
typedef struct {
	int copies;
	Folder folder; /* of the first copy in pending/, rejected/ or approved/ */
	FormState state;
	char *text;
	json_t *args;
	GError *fault;
} FileState;

static void
file_state_clear(FileState *file)
{
	g_free(file->text);
	json_decref(file->args);
	g_clear_error(&file->fault);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileState, file_state_clear)

static FileState
read_file_state(Desk *desk, const Request *request)
{
	static const Folder order[] = { FOLDER_PENDING, FOLDER_REJECTED,
		FOLDER_APPROVED };
	FileState file = { .folder = FOLDER_REJECTED };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		g_autofree char *path = request_path(request->id, order[i]);
		g_autoptr(GError) err = NULL;
		g_autoptr(GBytes) bytes = store_read(desk->store, path, FORM_LIMIT, &err);
		if ((!bytes && error_is_missing(err)) || file.copies++ > 0)
			continue;
		file.folder = order[i];
		file.text = bytes ? text_decode_bytes(bytes, NULL) : g_strdup("");
		file.state =
		    form_compare(request, file.text, path, &file.args, &file.fault);
	}
	return file;
}

char *
folder_watch_reply(Desk *desk, const Request *request)
{
	g_auto(FileState) file = read_file_state(desk, request);
	g_autofree char *reply =
	    file.text && file.state != FORM_FOREIGN ? form_reply(file.text) : NULL;
	return reply ? secrets_redact(desk->secrets, reply) : NULL;
}

/* Keeps, in closed/, what a person wrote and the daemon has no use for. */
static void
keep_ignored(Desk *desk, const char *owner, const char *name, const char *text)
{
	g_autofree char *unique = id_random(4);
	g_autofree char *path = g_strdup_printf(
	    "%s/%.200s.%s.ignored", folder_path(FOLDER_CLOSED), name, unique);
	g_autoptr(GBytes) kept = bytes_take_text(secrets_redact(desk->secrets, text));
	history_write(desk, owner, path, NULL, kept);
}

void
folder_watch_put(Desk *desk, const Request *request, Folder folder, const char *text)
{
	g_autofree char *owner = request_key(request->id);
	g_auto(FileState) file = read_file_state(desk, request);
	/* What a person put in a stub may be its private text, so that is not kept. */
	if (!request->private &&
	    (file.state == FORM_DAMAGED ||
	        (file.state == FORM_EDITED && request->stage != STAGE_EDITED)))
		keep_ignored(desk, owner, request->id, file.text);

	for (Folder each = FOLDER_PENDING; each <= MAX(folder, FOLDER_REJECTED); each++) {
		/* Make approved/ and rejected/ too, for the owner to move it to. */
		if (folder == FOLDER_PENDING)
			file_make_dirs(desk->root, folder_path(each), NULL);
		g_autofree char *path = request_path(request->id, each);
		g_autoptr(GBytes) before =
		    store_read(desk->store, path, FORM_LIMIT, NULL);
		g_autoptr(GBytes) after = each == folder
		    ? bytes_take_text(secrets_redact(desk->secrets, text))
		    : NULL;
		history_write(desk, owner, path, before, after);
	}
}

void
folder_watch_restore(Desk *desk, const Request *request)
{
	g_autofree char *reply = folder_watch_reply(desk, request);
	g_autofree char *form = form_current(request);
	g_autofree char *text = reply ? form_add_reply(form, reply) : g_strdup(form);
	folder_watch_put(desk, request,
	    request->stage >= STAGE_APPROVED ? FOLDER_APPROVED : FOLDER_PENDING, text);
}

/* Moves a file that decides nothing to closed/, under a name that says so. */
static void
discard_stray(Desk *desk, Folder folder, const char *name, const char *why)
{
	g_autofree char *path = g_build_filename(folder_path(folder), name, NULL);
	g_autofree char *shown = text_line(path, 200);
	g_autoptr(GError) err = NULL;
	g_autoptr(GBytes) bytes = store_read(desk->store, path, FORM_LIMIT, &err);
	if (!bytes) {
		if (!error_is_missing(err))
			messages_notice(desk, NULL, "approvals/stray",
			    "%s decides nothing: it is not a plain file of a request's size; remove it",
			    shown);
		return;
	}

	/* A record taken out of closed/, in the hope of a late approval, goes back. */
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_autofree char *closed_path =
	    g_build_filename(folder_path(FOLDER_CLOSED), name, NULL);
	if (strstr(text, "\ndecision: ") && !file_exists(desk->root, closed_path))
		history_write(desk, "approvals", closed_path, NULL, bytes);
	else
		keep_ignored(desk, "approvals", name, text);
	g_autofree char *subject = g_strconcat("Set aside ", shown, NULL);
	history_write(desk, "approvals", path, bytes, NULL);

	history_commit(desk, "approvals", &(Commit){ .subject = subject, .body = why });
	messages_notice(desk, NULL, NULL,
	    "%s decides nothing, and nothing was run: %s. It is now in %s/.", shown, why,
	    folder_path(FOLDER_CLOSED));
}

static void
read_signature_file(Desk *desk, Folder folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder_path(folder), name, NULL);
	g_autoptr(GBytes) bytes = store_read(desk->store, path, SIGNATURE_LIMIT, NULL);
	g_autofree char *id = request_id_from(name);
	g_autoptr(Request) request = request_load(desk->table, id);
	if (!bytes || !request) {
		discard_stray(
		    desk, folder, name, "it is not a signature for an open request");
		return;
	}

	/* The copy that was signed may be from before or after the first vote. */
	g_autoptr(json_t) payloads = json_array();
	Request unsealed = form_unsealed(request);
	g_autofree char *current = form_current(request),
	                *shown = form_current(&unsealed);
	for (const char *const *text =
	         (const char *[]){ request->text, current, unsealed.text, shown, NULL };
	     *text; text++) {
		g_autofree char *base64 =
		    g_base64_encode((const guchar *)*text, strlen(*text));
		strings_add(payloads, base64);
	}
	g_autofree char *signature = text_decode_bytes(bytes, NULL);
	bool against = folder == FOLDER_REJECTED;
	if (signed_votes_add(desk, request,
	        &(Vote){ .against = against, .via = "a signature" },
	        against ? NAMESPACE_REJECT : NAMESPACE_APPROVE, g_strchug(signature),
	        payloads))
		store_replace(desk->store, path, bytes, NULL);
	else
		discard_stray(
		    desk, folder, name, "it is not signed with a key under approvers:");
}

static gboolean on_debounce_timeout(void *data);

static void
debounce(Desk *desk, const char *name)
{
	Requests *requests = desk->requests;
	gint64 when = g_get_monotonic_time() + DEBOUNCE_MS * G_TIME_SPAN_MILLISECOND;
	g_hash_table_insert(
	    requests->debouncing, g_strdup(name), g_memdup2(&when, sizeof when));
	if (!requests->debounce_source)
		requests->debounce_source =
		    g_timeout_add(DEBOUNCE_MS / 5, on_debounce_timeout, desk);
}

static bool
is_unchanged(const Request *request, const FileState *file)
{
	if (request->stage == STAGE_APPROVED)
		return file->copies == 1 && file->folder == FOLDER_APPROVED &&
		    file->state == FORM_INTACT;
	return request->stage != STAGE_OPEN ||
	    (file->copies == 1 && file->folder == FOLDER_PENDING &&
	        file->state != FORM_EDITED);
}

bool
folder_watch_is_unchanged(Desk *desk, const Request *request)
{
	g_auto(FileState) file = read_file_state(desk, request);
	return is_unchanged(request, &file);
}

static bool
is_clean_move(const FileState *file)
{
	return file->copies == 1 && file->folder != FOLDER_PENDING &&
	    file->state == FORM_INTACT;
}

static void
reopen(Desk *desk, Request *request)
{
	execute_stop(desk, request);
	json_array_clear(request->votes);
	request->stage = STAGE_OPEN;
	requests_save(desk, request);
	folder_watch_restore(desk, request);
	requests_commit(desk, request, "Reopen", NULL, NULL);
}

/* `git reset --hard`, `stash -u` and `clean` remove files without meaning anything. */
static bool
was_removed_by_git(Desk *desk, const Request *request)
{
	g_autofree char *path = request_path(request->id,
	    request->stage >= STAGE_APPROVED ? FOLDER_APPROVED : FOLDER_PENDING);
	return history_explains_absence(desk, path, request->created);
}

/* Acts on a file that is not where, or not as, the daemon left it. */
static void
handle_change(
    Desk *desk, Request *request, const FileState *file, const GitDecision *decision)
{
	g_autofree char *name = g_strconcat(request->id, ".md", NULL);
	bool against = file->folder == FOLDER_REJECTED;
	if (file->copies > 1 && !against) {
		discard_stray(
		    desk, FOLDER_APPROVED, name, "it is a copy; move the file itself");
		discard_stray(
		    desk, FOLDER_REJECTED, name, "it is a copy; move the file itself");
	} else if (!against && file->state == FORM_FOREIGN) {
		discard_stray(
		    desk, file->folder, name, "it is not the file that was issued");
		folder_watch_restore(desk, request);
		requests_commit(desk, request, "Restore", NULL, NULL);
	} else if (!against && file->state == FORM_DAMAGED &&
	    request->kind != REQUEST_CALL) {
		messages_notice(desk, request->thread, NULL,
		    "%s, so it is back in %s/; write under ## Reply",
		    file->fault->message, folder_path(FOLDER_PENDING));
		folder_watch_restore(desk, request);
		requests_commit(desk, request, "Restore", NULL, NULL);
	} else if (!against && file->state != FORM_INTACT) {
		votes_amend(
		    desk, request, file->args, file->fault ? file->fault->message : NULL);
	} else if (file->folder == FOLDER_PENDING) {
		/* An approved request that has not started was moved back. */
		reopen(desk, request);
	} else if (!file->copies && !decision && was_removed_by_git(desk, request)) {
		reopen(desk, request);
		messages_notice(desk, request->thread, NULL,
		    "The file of request %s vanished while git did not have it, so it is back in "
		    "%s/. To reject it, move it to %s/.",
		    request->id, folder_path(FOLDER_PENDING),
		    folder_path(FOLDER_REJECTED));
	} else if (decision && decision->approved != against) {
		votes_from_git(desk, request, NULL, decision);
	} else {
		votes_post(desk, request,
		    &(Vote){ .against = against,
		        .via = file->copies ? "a move" : "a deletion" });
	}
}

static void
on_traced(Desk *desk, const char *id, const GitDecision *decision)
{
	g_autoptr(Request) request = request_load(desk->table, id);
	if (!request || history_is_frozen(desk) || signed_votes_pending(desk, id))
		return;
	g_auto(FileState) file = read_file_state(desk, request);
	g_autofree char *name = g_strconcat(id, ".md", NULL);
	if (!is_unchanged(request, &file) &&
	    (is_clean_move(&file) ||
	        !g_hash_table_contains(desk->requests->debouncing, name)))
		handle_change(desk, request, &file, decision);
}

static void
check_request(Desk *desk, Request *request, const char *name, bool settled)
{
	g_auto(FileState) file = read_file_state(desk, request);
	if (request->stage == STAGE_APPROVED)
		execute_wake(desk);
	if (is_unchanged(request, &file))
		g_hash_table_remove(desk->requests->debouncing, name);
	else if (signed_votes_pending(desk, request->id) ||
	    !(settled || is_clean_move(&file)))
		debounce(desk, name);
	else if (request->stage == STAGE_OPEN)
		history_trace(desk, request->id, on_traced);
	else
		handle_change(desk, request, &file, NULL);
}

static bool
is_anywhere(Desk *desk, const char *name)
{
	bool found = false;
	for (Folder folder = FOLDER_PENDING; folder < FOLDER_CLOSED; folder++) {
		g_autofree char *path = g_build_filename(folder_path(folder), name, NULL);
		found |= file_exists(desk->root, path);
	}
	return found;
}

void
folder_watch_check(Desk *desk, const char *name, bool settled)
{
	bool signature = g_str_has_suffix(name, ".sig");
	if (file_is_temporary(name) || !(signature || g_str_has_suffix(name, ".md")) ||
	    !g_utf8_validate(name, -1, NULL) || history_is_frozen(desk))
		return;
	g_autofree char *id = g_strndup(name, strlen(name) - strlen(".md"));
	g_autoptr(Request) request = signature ? NULL : request_load(desk->table, id);
	if (request) {
		check_request(desk, request, name, settled);
	} else if (!is_anywhere(desk, name)) {
		g_hash_table_remove(desk->requests->debouncing, name);
	} else if (!settled) {
		debounce(desk, name);
	} else if (signature) {
		read_signature_file(desk, FOLDER_REJECTED, name);
		read_signature_file(desk, FOLDER_APPROVED, name);
	} else {
		for (Folder folder = FOLDER_PENDING; folder < FOLDER_CLOSED; folder++)
			discard_stray(desk, folder, name, "no such request is open");
	}
}

static gboolean
on_debounce_timeout(void *data)
{
	Desk *desk = data;
	Requests *requests = desk->requests;
	watch_drain(desk->watch);

	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	GHashTableIter iter;
	void *name, *when;
	g_hash_table_iter_init(&iter, requests->debouncing);
	while (g_hash_table_iter_next(&iter, &name, &when))
		if (*(gint64 *)when <= g_get_monotonic_time()) {
			g_ptr_array_add(names, g_strdup(name));
			g_hash_table_iter_remove(&iter);
		}
	for (guint i = 0; i < names->len; i++)
		folder_watch_check(desk, names->pdata[i], true);

	if (g_hash_table_size(requests->debouncing) == 0)
		requests->debounce_source = 0;
	return requests->debounce_source != 0;
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	if (!path) {
		folder_watch_rescan(data);
		return;
	}
	/* A signature that is renamed in is complete, and needs no debounce. */
	const char *name = strrchr(path, '/') + 1;
	folder_watch_check(
	    data, name, (mask & IN_MOVED_TO) && g_str_has_suffix(name, ".sig"));
}

void
folder_watch_start(Desk *desk)
{
	desk->requests->debouncing =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (Folder folder = FOLDER_PENDING; folder < FOLDER_CLOSED; folder++) {
		file_make_dirs(desk->root, folder_path(folder), NULL);
		watch_add(desk->watch, folder_path(folder), false, on_change, desk);
	}
}

bool
folder_watch_busy(Desk *desk)
{
	return desk->requests->rescan_source ||
	    g_hash_table_size(desk->requests->debouncing);
}

void
folder_watch_stop(Desk *desk)
{
	Requests *requests = desk->requests;
	g_clear_handle_id(&requests->debounce_source, g_source_remove);
	g_clear_handle_id(&requests->rescan_source, g_source_remove);
	g_clear_pointer(&requests->to_rescan, g_ptr_array_unref);
	g_hash_table_unref(requests->debouncing);
}
