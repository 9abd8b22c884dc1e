/*
 * health.c - tell the owner what the desk's folder has lost, and what hampers it.
 */
#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "daemon/main/home.h"
#include "daemon/main/parts.h"
#include "daemon/outbox/send.h"
#include "history/nested_repo.h"

/* In .git, which outlasts any `git clean`, so that a loss can be told from a first start.
 */
#define WITNESS_DIR ".git/nightdesk"
#define WITNESS WITNESS_DIR "/started"

static const struct {
	const char *folder, *held;
} losable[] = {
	{ "secrets", "every secret; 'nightdesk doctor' names those to set again" },
	{ "memory/private", "any private notes" },
	{ "work", "any attachments and tools' files" },
};

static bool
holds_a_file(int root, const char *folder)
{
	g_autoptr(GPtrArray) names = file_list(root, folder);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		g_autofree char *as_folder = g_strconcat(path, "/.", NULL);
		if (!file_exists(root, as_folder) || holds_a_file(root, path))
			return true;
	}
	return false;
}

/* Commands make missing folders again, but not the repositories in them. */
static void
tell_losses(Desk *desk)
{
	g_autoptr(GString) lost = g_string_new(NULL);
	if (!home_is_known(desk))
		g_string_append(lost,
		    "\n- the state in spool/: events in hand, waits, open requests, "
		    "undelivered messages and today's spending");
	if (!nested_repo_exists(desk->root, "spool") && lost->len &&
	    !holds_a_file(desk->root, THREADS_DIR))
		g_string_append(
		    lost, "\n- the rest of spool/: transcripts and unread messages");
	for (size_t i = 0; i < G_N_ELEMENTS(losable); i++)
		if (!nested_repo_exists(desk->root, losable[i].folder) &&
		    !holds_a_file(desk->root, losable[i].folder))
			g_string_append_printf(
			    lost, "\n- %s/: %s", losable[i].folder, losable[i].held);
	if (lost->len)
		messages_notice(desk, NULL, NULL,
		    "Since the daemon last ran, something such as 'git clean -ffdx' has deleted "
		    "what git does not keep. Lost are:%s\nOnly a backup has them; see nightdesk-care(7).",
		    lost->str);
}

static void
write_witness(void *data)
{
	static const char text[] = "A daemon has kept state in this desk.\n";
	const Desk *desk = data;
	if (file_exists(desk->root, ".git/HEAD") &&
	    file_make_dirs(desk->root, WITNESS_DIR, NULL))
		file_deliver(desk->root, WITNESS_DIR, WITNESS, text, strlen(text), NULL);
}

/* Makes them only once a loss has been told: their absence is the evidence. */
static void
protect_folders(void *data)
{
	Desk *desk = data;
	if (nested_repos_make(desk->root, NULL) && !file_exists(desk->root, WITNESS))
		write_witness(desk);
}

static void
check_links(Desk *desk)
{
	g_autoptr(GError) err = NULL;
	if (layout_check_links(desk->root, &err))
		messages_all_clear(desk, "link");
	else
		messages_notice(desk, NULL, "link", "%s.", err->message);
}

static void
on_folder_change(const char *path, guint32 mask, void *desk)
{
	if (!path || mask & (IN_CREATE | IN_MOVED_TO))
		check_links(desk);
}

static void
on_polling(const char *why, void *data)
{
	Desk *desk = data;
	if (why)
		messages_notice(desk, NULL, "polling",
		    "The desk is polled, so changes are seen a little late: %s.", why);
	else
		messages_all_clear(desk, "polling");
}

/* It runs before home_part's, which makes the folder known. */
static void
configure(Desk *desk)
{
	if (desk->configured)
		return;
	if (file_exists(desk->root, WITNESS) && !file_exists(desk->root, RESTORED_ORDER))
		tell_losses(desk);
	store_then(desk->store, protect_folders, desk);
	check_links(desk);
	watch_add(desk->watch, ".", false, on_folder_change, desk);
	watch_on_polling(desk->watch, on_polling, desk);
}

const Part health_part = { .configure = configure };
