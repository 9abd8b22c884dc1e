/*
 * inbox.c - turn the files that arrive into events.
 *
 *	new/NAME --claim--> cur/UID.NAME --> gone with its run, or to dead/
 *
 * The claim is durable once the event is. A file in cur/ that no event names
 * was claimed just before a crash, and is read again.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "desk/events/dead.h"
#include "desk/events/events.h"
#include "desk/events/keep.h"
#include "desk/events/mail.h"
#include "desk/messages/messages.h"
#include "desk/parts.h"
#include "inbox/arrivals.h"
#include "inbox/drop.h"

#define NEW_DIR INBOX_DIR "/new"
#define CUR_DIR INBOX_DIR "/cur"

/* With the uid before it and a reason's suffix after it, a name must still fit. */
#define MAX_NAME 200

typedef struct Inbox {
	Arrivals *arrivals;
	GHashTable *letters; /* that are being turned into text */
} Inbox;

typedef struct {
	Desk *desk;
	char file[];
} Letter;

static void
discard(Desk *desk, const char *file)
{
	g_autofree char *path = g_build_filename(CUR_DIR, file, NULL);
	store_discard(desk->store, path);
}

static bool
accept_drop(Desk *desk, Drop *drop, Event event)
{
	g_autoptr(json_t) media = drop->parts->len ? json_array() : NULL;
	for (guint i = 0; i < drop->parts->len; i++) {
		const ParcelPart *part = drop->parts->pdata[i];
		g_autofree char *line = keep_file(desk, part->name, part->bytes, media);
		g_string_append_printf(
		    drop->data, "%s%s", drop->data->len ? "\n" : "", line);
		event.data = drop->data->str;
	}
	event.media = json_array_size(media) ? media : NULL;
	return (event.text || event.data) && events_accept(desk, &event);
}

static void
on_mail_done(bool accepted, const char *error, void *data)
{
	Letter *letter = data;
	if (error)
		dead_bury_file(letter->desk, letter->file, error);
	else if (!accepted)
		discard(letter->desk, letter->file);
	g_hash_table_remove(letter->desk->inbox->letters, letter);
}

static void
accept_mail(Desk *desk, const Event *event, GBytes *bytes)
{
	Letter *letter = g_malloc(sizeof *letter + strlen(event->file) + 1);
	letter->desk = desk;
	memcpy(letter->file, event->file, strlen(event->file) + 1);
	g_hash_table_add(desk->inbox->letters, letter);
	mail_accept(desk, event, bytes, on_mail_done, letter);
}

/* Whether a person has written the file since it was buried. */
static bool
is_mended(const Desk *desk, const char *path, const json_t *grave)
{
	struct stat status;
	return fstatat(desk->root, path, &status, 0) == 0 &&
	    status.st_mtime > field_int(grave, "time") / G_TIME_SPAN_SECOND + 1;
}

/* Other programs' keys are welcome, so the event goes ahead; the owner hears of it once.
 */
static void
mention_slip(Desk *desk, const Drop *drop)
{
	const char *meant = NULL, *key = drop_slip(drop, &meant);
	if (!key)
		return;
	g_autofree char *cause = g_strconcat("slip/", meant, NULL);
	messages_notice(desk, NULL, cause,
	    "An event has the key '%s', which sets nothing; did you mean '%s'?", key,
	    meant);
}

static void
take(Desk *desk, const char *file)
{
	g_autofree char *uid = g_strndup(file, ID_LENGTH),
	                *path = g_build_filename(CUR_DIR, file, NULL);
	const char *name = file + ID_LENGTH + 1;
	g_autoptr(json_t) grave = dead_exhume(desk, name);
	Event buried = event_from_json(json_object_get(grave, "event"));
	if (buried.uid && !is_mended(desk, path, grave)) {
		buried.file = file;
		events_queue(desk, &buried);
		return;
	}

	g_autoptr(GError) err = NULL;
	autoclose int cur = openat(desk->root, CUR_DIR, O_PATH | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GBytes) bytes = file_read_beneath(cur, file, DROP_LIMIT, &err);
	name += grave ? ID_LENGTH + 1 : 0;
	g_autoptr(Drop) drop = bytes ? drop_parse(name, bytes, &err) : NULL;
	if (!drop) {
		dead_bury_file(desk, file, err->message);
		return;
	}

	mention_slip(desk, drop);
	Event event = drop->event;
	event.uid = uid;
	event.file = file;
	event.source = g_str_has_prefix(name, DROP_SENT) ? "send" : name;
	if (buried.uid) {
		event.id = NULL;
		event.thread = buried.thread;
		event.settings = buried.settings;
	}
	if (drop->is_mail)
		accept_mail(desk, &event, bytes);
	else if (!accept_drop(desk, drop, event))
		discard(desk, file);
}

/* The end of a name says what the file is, and its start which grave it came from. */
static char *
claimed_name(Desk *desk, const char *name)
{
	g_autofree char *uid = events_new_uid(desk);
	g_autofree char *plain = text_line(name, 255);
	g_autofree char *safe = secrets_redact(desk->secrets, plain);
	size_t length = strlen(safe);
	if (length <= MAX_NAME)
		return g_strconcat(uid, ".", safe, NULL);
	int head = (int)(g_utf8_prev_char(safe + MAX_NAME / 2) - safe);
	return g_strdup_printf("%s.%.*s%s", uid, head, safe,
	    g_utf8_find_next_char(safe + length - MAX_NAME / 2, NULL));
}

static void
arrived(const char *name, void *data)
{
	Desk *desk = data;
	if (desk->leaving)
		return;
	g_autofree char *file = claimed_name(desk, name);
	g_autofree char *from = g_build_filename(NEW_DIR, name, NULL),
	                *to = g_build_filename(CUR_DIR, file, NULL);
	g_autoptr(GError) err = NULL;
	if (!store_claim(desk->store, from, to, &err)) {
		if (!error_is_missing(err) && !desk->error)
			messages_notice(desk, NULL, "inbox",
			    "Files stay in the inbox: %s",
			    strrchr(err->message, ':') + 2);
		return;
	}

	/* Moving all of dead/ back brings the reasons along. */
	if (g_str_has_suffix(name, DEAD_REASON) && strlen(name) > ID_LENGTH &&
	    name[ID_LENGTH] == '.')
		discard(desk, file);
	else
		take(desk, file);
}

static bool
note_file(G_GNUC_UNUSED const char *key, const char *value, size_t size, void *files)
{
	g_autoptr(json_t) event = json_from_text(value, size, NULL);
	if (field_str(event, "file"))
		g_hash_table_add(files, g_strdup(field_str(event, "file")));
	return true;
}

static void
adopt_orphans(Desk *desk)
{
	g_autoptr(GPtrArray) files = file_list(desk->root, CUR_DIR);
	g_autoptr(GHashTable) in_hand =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (files->len)
		table_scan(desk->table, "event/", note_file, in_hand);
	for (guint i = 0; i < files->len; i++) {
		const char *file = files->pdata[i];
		bool ours = strspn(file, G_CSET_a_2_z G_CSET_DIGITS) == ID_LENGTH &&
		    file[ID_LENGTH] == '.' && g_utf8_validate(file, -1, NULL);
		if (!ours || g_hash_table_contains(in_hand, file))
			continue;
		store_sync_dir(desk->store, NEW_DIR);
		store_sync_dir(desk->store, CUR_DIR);
		take(desk, file);
	}
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->inbox = g_new0(Inbox, 1);
	desk->inbox->letters = g_hash_table_new_full(NULL, NULL, g_free, NULL);
	return true;
}

static void
configure(Desk *desk)
{
	if (desk->inbox->arrivals)
		return;
	adopt_orphans(desk);
	desk->inbox->arrivals =
	    arrivals_new(desk->watch, desk->root, NEW_DIR, arrived, desk);
}

static bool
busy(Desk *desk)
{
	return !desk->leaving && arrivals_are_due(desk->inbox->arrivals);
}

static void
stop(Desk *desk)
{
	g_clear_pointer(&desk->inbox->arrivals, arrivals_free);
	g_hash_table_unref(desk->inbox->letters);
	g_free(desk->inbox);
}

const Part inbox_part = {
	.start = start, .configure = configure, .busy = busy, .stop = stop
};
