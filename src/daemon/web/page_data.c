#include "daemon/web/page_data.h"

#include <string.h>

#include "approvals/pending.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/note.h"
#include "base/transcript.h"
#include "history/commit_info.h"
#include "state/overview.h"
#include "state/spend_row.h"
#include "state/thread_row.h"

#define REQUESTS 20
#define MESSAGES 15
#define THREADS_PER_STATE 6
#define RUNS 10
#define DAYS 30

/* How far back to look for those, among things of other kinds. */
#define FILES_SEARCHED 200
#define COMMITS_SEARCHED 200

#define TRANSCRIPT_TAIL MIB

void
page_data_requests(Desk *desk, json_t *view, size_t from)
{
	Time now = desk_now(desk);
	size_t waiting = pending_count(desk->root, desk->table, now);
	from = from < waiting ? from : 0;
	g_autoptr(json_t) list = pending_list(
	    desk->root, desk->table, now, desk->config->zone, from + REQUESTS);
	json_t *shown = json_array();
	for (size_t i = from; i < json_array_size(list); i++)
		json_array_append(shown, json_array_get(list, i));
	json_object_update_new(view,
	    json_pack("{so sI sI}", "requests", shown, "from", (json_int_t)from,
	        "waiting", (json_int_t)waiting));
}

static int
newest_first(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(b, a);
}

/* Keeps the greatest names, which are the newest, in a tree from name to folder. */
static void
note_newest(const Desk *desk, const char *folder, GTree *names)
{
	g_autofree char *path = g_build_filename(desk->path, OUTBOX_DIR, folder, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	g_autofree char *floor = NULL;
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		if (g_strcmp0(name, floor) <= 0 || !g_str_has_suffix(name, ".md"))
			continue;
		g_tree_insert(names, g_strdup(name), (void *)folder);
		if (g_tree_nnodes(names) > FILES_SEARCHED) {
			g_free(floor);
			floor = g_strdup(g_tree_node_key(g_tree_node_last(names)));
			g_tree_remove(names, floor);
		}
	}
}

/* Messages of kind request are skipped: the request's card shows them. */
static void
add_message(const Desk *desk, const char *folder, const char *name, json_t *messages)
{
	g_autofree char *path = g_build_filename(OUTBOX_DIR, folder, name, NULL);
	g_autofree char *text = file_read_text(desk->root, path, 4 * MIB, NULL);
	g_autoptr(Note) note = text ? note_parse(text, path, NULL) : NULL;
	if (!note || !field_str(note->front->root, "id") ||
	    field_is(note->front->root, "kind", "request"))
		return;
	field_set_str(note->front->root, "text", note->body);
	field_set_str(note->front->root, "folder", folder);
	json_array_append(messages, note->front->root);
}

static json_t *
read_messages(const Desk *desk)
{
	static const char *const folders[] = { "queue", "new", "cur", "dead" };
	g_autoptr(GTree) names = g_tree_new_full(newest_first, NULL, g_free, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		note_newest(desk, folders[i], names);
	json_t *messages = json_array();
	for (GTreeNode *node = g_tree_node_first(names);
	     node && json_array_size(messages) < MESSAGES; node = g_tree_node_next(node))
		add_message(
		    desk, g_tree_node_value(node), g_tree_node_key(node), messages);
	return messages;
}

/* Git has the runs in order, which a folder of transcripts does not. */
static json_t *
read_runs(const Desk *desk)
{
	json_t *runs = json_array();
	g_autoptr(Repo) repo = repo_open(desk->path, false, NULL);
	g_autoptr(git_commit) commit = NULL;
	if (!repo || !repo_tip(repo, &commit, NULL))
		return runs;
	for (int i = 0; commit && i < COMMITS_SEARCHED && json_array_size(runs) < RUNS;
	     i++, commit_info_step_back(&commit)) {
		g_autoptr(json_t) info = commit_info_read(commit, desk->config->zone);
		g_autofree char *path =
		    layout_transcript(field_str(info, "thread") ?: "");
		if (field_is(info, "kind", "run") && file_exists(desk->root, path))
			json_array_append(runs, info);
	}
	return runs;
}

void
page_data_desk(Desk *desk, json_t *view)
{
	json_t *overview = overview_read(
	    desk->root, desk->table, desk->config, desk_now(desk), THREADS_PER_STATE);
	/*
	 * Drop backlog_seconds: it is not shown, and would change the digest every
	 * second.
	 */
	json_object_del(overview, "backlog_seconds");
	json_object_update_new(view,
	    json_pack("{so so so so}", "overview", overview, "messages",
	        read_messages(desk), "runs", read_runs(desk), "days",
	        spend_row_days(desk->table, desk->config->zone, desk_now(desk), DAYS)));
}

bool
page_data_thread(Desk *desk, json_t *view, const char *name)
{
	bool whole = true;
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, name);
	json_t *records =
	    transcript_tail(desk->root, name, TRANSCRIPT_TAIL, &whole, NULL);
	if (!records && row->state == STATE_NEW && !g_str_equal(name, "main"))
		return false;
	json_object_update_new(view,
	    json_pack("{ss ss* so* sb}", "thread", name, "state", state_name(row->state),
	        "records", records, "whole", whole));
	return true;
}
