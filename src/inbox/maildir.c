#include "inbox/maildir.h"

#include <dirent.h>
#include <string.h>

#include "base/error.h"

#define SLICE 500

/* Folders are scanned in the direction in which mail moves, so that none is missed. */
enum {
	NEW,
	CUR,
	FOLDERS
};

struct Maildir {
	Watch *watch;
	MaildirListener listener;
	char *folders[FOLDERS];
	DIR *unread[FOLDERS];
	guint scanner;
	bool again;
};

static void
announce(const Maildir *maildir, const char *folder, const char *name)
{
	/* Readers add flags after a colon or its stand-ins; mbsync adds ",U=7". */
	g_autofree char *unique = g_strndup(name, strcspn(name, ":;!,"));
	g_autofree char *path = g_build_filename(folder, name, NULL);
	if (*name != '.')
		maildir->listener.found(unique, path, maildir->listener.data);
}

static void
close_folders(Maildir *maildir)
{
	for (int i = 0; i < FOLDERS; i++)
		g_clear_pointer(&maildir->unread[i], closedir);
}

static bool
open_folders(Maildir *maildir)
{
	g_autoptr(GError) err = NULL;
	maildir->again = false;
	for (int i = 0; i < FOLDERS && !err; i++)
		if (!(maildir->unread[i] = opendir(maildir->folders[i])))
			fail_errno(&err, "open %s", maildir->folders[i]);
	if (err) {
		close_folders(maildir);
		maildir->listener.scanned(err, maildir->listener.data);
	}
	return !err;
}

/* Returns whether there is more. */
static bool
read_slice(Maildir *maildir)
{
	for (int count = 0; count < SLICE && maildir->unread[CUR]; count++) {
		int folder = maildir->unread[NEW] ? NEW : CUR;
		const struct dirent *entry = readdir(maildir->unread[folder]);
		if (entry)
			announce(maildir, maildir->folders[folder], entry->d_name);
		else
			g_clear_pointer(&maildir->unread[folder], closedir);
	}
	if (maildir->unread[CUR])
		return true;
	maildir->listener.scanned(NULL, maildir->listener.data);
	return maildir->again && open_folders(maildir);
}

static gboolean
continue_scan(void *data)
{
	Maildir *maildir = data;
	if (read_slice(maildir))
		return G_SOURCE_CONTINUE;
	maildir->scanner = 0;
	return G_SOURCE_REMOVE;
}

void
maildir_scan(Maildir *maildir)
{
	if (maildir->scanner)
		maildir->again = true;
	else if (open_folders(maildir) && read_slice(maildir))
		maildir->scanner = g_idle_add(continue_scan, maildir);
}

bool
maildir_is_scanning(const Maildir *maildir)
{
	return maildir->unread[CUR] != NULL;
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Maildir *maildir = data;
	if (!path || maildir->scanner) {
		maildir_scan(maildir);
	} else if (mask & (IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ATTRIB)) {
		g_autofree char *folder = g_path_get_dirname(path);
		announce(maildir, folder, strrchr(path, '/') + 1);
	}
}

Maildir *
maildir_new(Watch *watch, const char *path, MaildirListener listener)
{
	Maildir *maildir = g_new(Maildir, 1);
	*maildir = (Maildir){
		.watch = watch,
		.listener = listener,
		.folders = { g_build_filename(path, "new", NULL),
		    g_build_filename(path, "cur", NULL) },
	};
	for (int i = 0; i < FOLDERS; i++)
		watch_add(watch, maildir->folders[i], false, on_change, maildir);
	return maildir;
}

void
maildir_free(Maildir *maildir)
{
	watch_remove(maildir->watch, maildir);
	g_clear_handle_id(&maildir->scanner, g_source_remove);
	close_folders(maildir);
	for (int i = 0; i < FOLDERS; i++)
		g_free(maildir->folders[i]);
	g_free(maildir);
}
