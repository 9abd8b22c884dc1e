#include "daemon/sources/maildir_source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "daemon/events/events.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/mail_event.h"
#include "daemon/sources/sources.h"
#include "inbox/maildir.h"
#include "sys/sandbox.h"

#define MAILBOX_PREFIX "mailbox/"

/* A mail that is not on record. */
typedef struct {
	char *order; /* by arrival */
	char *row;
	char *path;
} Arrival;

struct MaildirSource {
	Desk *desk;
	char *name;
	char *row;
	char *path;
	json_t *options;
	Maildir *maildir;
	bool started;    /* the backlog is on record */
	GTree *arrivals; /* by their order */
	Arrival *reading;
	Extraction *extraction;
	guint idle;
};

static void read_soon(MaildirSource *mailbox);

static void
arrival_free(void *data)
{
	Arrival *arrival = data;
	g_free(arrival->order);
	g_free(arrival->row);
	g_free(arrival->path);
	g_free(arrival);
}

static void
accept_letter(MaildirSource *mailbox, const Letter *letter)
{
	Desk *desk = mailbox->desk;
	const json_t *options = mailbox->options;
	g_autoptr(json_t) settings = source_settings(mailbox->name, options);
	Event event = {
		.source = mailbox->name, .time = desk_now(desk), .settings = settings
	};
	g_autofree char *uid = events_new_uid(desk);
	event.uid = uid;
	event_set_fields(&event, options);
	mail_event_accept(desk, &event, mailbox->name, letter);
}

/* Mail that is not itself to blame stays off the record, for the next start. */
static void
settle(MaildirSource *mailbox, const GError *err)
{
	Desk *desk = mailbox->desk;
	const Arrival *arrival = mailbox->reading;
	if (!err || error_status(err) == EX_DATAERR)
		store_put(desk->store, arrival->row, json_true());

	if (err && error_status(err) == EX_DATAERR)
		messages_notice(desk, NULL, NULL, "sources.%s: %s is passed over: %s",
		    mailbox->name, arrival->path, err->message);
	else if (err && !error_is_missing(err))
		messages_notice(desk, NULL, mailbox->row,
		    "sources.%s: some mail cannot be read, and waits for the next start: %s",
		    mailbox->name, err->message);
	g_clear_pointer(&mailbox->reading, arrival_free);
	read_soon(mailbox);
}

static void
letter_read(const Letter *letter, const GError *err, void *data)
{
	MaildirSource *mailbox = data;
	mailbox->extraction = NULL;
	if (letter)
		accept_letter(mailbox, letter);
	settle(mailbox, err);
}

static void
read_next(void *data)
{
	MaildirSource *mailbox = data;
	mailbox->idle = 0;
	mailbox->reading = g_tree_node_value(g_tree_node_first(mailbox->arrivals));
	g_tree_steal(mailbox->arrivals, mailbox->reading->order);
	if (table_has(mailbox->desk->table, mailbox->reading->row)) {
		settle(mailbox, NULL);
		return;
	}

	/* If it is missing it was renamed, and is announced again. */
	g_autoptr(GError) err = NULL;
	g_autoptr(GBytes) bytes =
	    file_read(AT_FDCWD, mailbox->reading->path, EXTRACT_LIMIT, &err);
	if (bytes)
		mailbox->extraction =
		    extract_mail(mailbox->desk->path, bytes, letter_read, mailbox);
	else
		settle(mailbox, err);
}

static void
read_soon(MaildirSource *mailbox)
{
	if (!mailbox->reading && !mailbox->idle && g_tree_nnodes(mailbox->arrivals) &&
	    !maildir_is_scanning(mailbox->maildir) &&
	    !field_bool(mailbox->options, "paused") && !mailbox->desk->leaving)
		mailbox->idle = g_timeout_add_once(0, read_next, mailbox);
}

static void
found(const char *unique, const char *path, void *data)
{
	MaildirSource *mailbox = data;
	g_autofree char *name = g_strconcat(mailbox->name, "/", unique, NULL);
	g_autofree char *digest = text_digest(name, strlen(name));
	g_autofree char *row = g_strdup_printf("mail-seen/%.20s", digest);
	if (table_has(mailbox->desk->table, row))
		return;
	if (!mailbox->started) {
		store_put(mailbox->desk->store, row, json_true());
		return;
	}

	/* An empty file is announced again once it has been written. */
	struct stat info;
	if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
		return;
	Arrival *arrival = g_new(Arrival, 1);
	*arrival = (Arrival){
		.order = g_strdup_printf("%012jd.%09ld %s", (intmax_t)info.st_mtim.tv_sec,
		    info.st_mtim.tv_nsec, unique),
		.row = g_steal_pointer(&row),
		.path = g_strdup(path),
	};
	g_tree_replace(mailbox->arrivals, arrival->order, arrival);
	read_soon(mailbox);
}

static void
scanned(const GError *err, void *data)
{
	MaildirSource *mailbox = data;
	Desk *desk = mailbox->desk;
	g_autofree char *cause = g_strconcat("maildir/", mailbox->name, NULL);
	if (err) {
		messages_notice(desk, NULL, cause,
		    "sources.%s: %s; a Maildir is the folder that holds new/ and cur/",
		    mailbox->name, err->message);
		return;
	}
	messages_all_clear(desk, cause);
	if (!mailbox->started)
		store_put(desk->store, mailbox->row,
		    json_pack("{ss}", "maildir", mailbox->path));
	mailbox->started = true;
	read_soon(mailbox);
}

static int
compare_order(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(a, b);
}

MaildirSource *
maildir_source_new(Desk *desk, const char *name, json_t *options)
{
	MaildirSource *mailbox = g_new(MaildirSource, 1);
	*mailbox = (MaildirSource){
		.desk = desk,
		.name = g_strdup(name),
		.row = g_strconcat(MAILBOX_PREFIX, name, NULL),
		.path = sandbox_expand(desk->path, field_str(options, "maildir")),
		.options = options,
		.arrivals = g_tree_new_full(compare_order, NULL, NULL, arrival_free),
	};
	g_autoptr(json_t) known = table_get(desk->table, mailbox->row);
	mailbox->started = field_is(known, "maildir", mailbox->path);
	mailbox->maildir = maildir_new(
	    desk->watch, mailbox->path, (MaildirListener){ found, scanned, mailbox });
	maildir_scan(mailbox->maildir);
	return mailbox;
}

void
maildir_source_free(MaildirSource *mailbox)
{
	maildir_free(mailbox->maildir);
	g_clear_handle_id(&mailbox->idle, g_source_remove);
	g_clear_pointer(&mailbox->extraction, extract_cancel);
	g_clear_pointer(&mailbox->reading, arrival_free);
	g_tree_unref(mailbox->arrivals);
	g_free(mailbox->name);
	g_free(mailbox->row);
	g_free(mailbox->path);
	g_free(mailbox);
}

bool
maildir_source_is_busy(const MaildirSource *mailbox)
{
	return mailbox->reading || mailbox->idle || maildir_is_scanning(mailbox->maildir);
}

void
maildir_source_forget_others(Desk *desk, const json_t *sources)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, MAILBOX_PREFIX, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (!json_object_get(sources, row->name))
			store_delete(desk->store, row->key);
	}
}
