#include "daemon/sources/maildir_source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "daemon/events/events.h"
#include "daemon/memory/documents.h"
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
} UnreadMail;

struct MaildirSource {
	Desk *desk;
	char *name;
	char *row;
	char *path;
	json_t *options;
	Maildir *maildir;
	bool started; /* the backlog is on record */
	GTree *queue; /* by their order */
	UnreadMail *reading;
	Extraction *extraction;
	guint idle;
};

static void read_soon(MaildirSource *source);

static void
unread_mail_free(void *data)
{
	UnreadMail *unread = data;
	g_free(unread->order);
	g_free(unread->row);
	g_free(unread->path);
	g_free(unread);
}

static void
accept_mail(MaildirSource *source, const MailMessage *parsed)
{
	Desk *desk = source->desk;
	const json_t *options = source->options;
	ThreadSettings settings = source_settings(source->name, options);
	Event event = {
		.source = source->name, .time = desk_now(desk), .settings = settings
	};
	g_autofree char *uid = events_new_uid(desk);
	event.uid = uid;
	event_set_fields(&event, options);
	mail_event_accept(desk, &event, source->name, parsed);
}

/* Marks the mail as seen, unless the fault was ours: then the next start retries it. */
static void
finish_reading(MaildirSource *source, const GError *err)
{
	Desk *desk = source->desk;
	const UnreadMail *unread = source->reading;
	if (!err || error_status(err) == EX_DATAERR)
		store_put(desk->store, unread->row, json_true());

	if (err && error_status(err) == EX_DATAERR)
		messages_notice(desk, NULL, NULL, "sources.%s: %s is passed over: %s",
		    source->name, unread->path, err->message);
	else if (err && !error_is_missing(err))
		messages_notice(desk, NULL, source->row,
		    "sources.%s: some mail cannot be read, and waits for the next start: %s",
		    source->name, err->message);
	g_clear_pointer(&source->reading, unread_mail_free);
	read_soon(source);
}

static void
on_extracted(const Extracted *result, void *data)
{
	MaildirSource *source = data;
	source->extraction = NULL;
	documents_report_missing(source->desk, result->missing);
	if (result->mail)
		accept_mail(source, result->mail);
	finish_reading(source, result->error);
}

static void
read_next(void *data)
{
	MaildirSource *source = data;
	source->idle = 0;
	source->reading = g_tree_node_value(g_tree_node_first(source->queue));
	g_tree_steal(source->queue, source->reading->order);
	if (table_has(source->desk->table, source->reading->row)) {
		finish_reading(source, NULL);
		return;
	}

	/* A missing file was renamed, and is announced again under its new name. */
	g_autoptr(GError) err = NULL;
	g_autoptr(GBytes) bytes =
	    file_read(AT_FDCWD, source->reading->path, EXTRACT_LIMIT, &err);
	if (bytes)
		source->extraction = documents_extract(source->desk,
		    (ExtractRequest){ .bytes = bytes,
		        .mail = true,
		        .done = on_extracted,
		        .data = source });
	else
		finish_reading(source, err);
}

static void
read_soon(MaildirSource *source)
{
	if (!source->reading && !source->idle && g_tree_nnodes(source->queue) &&
	    !maildir_is_scanning(source->maildir) &&
	    !field_bool(source->options, "paused") && !desk_is_leaving(source->desk))
		source->idle = g_timeout_add_once(0, read_next, source);
}

static void
on_found(const char *unique, const char *path, void *data)
{
	MaildirSource *source = data;
	g_autofree char *name = g_strconcat(source->name, "/", unique, NULL);
	g_autofree char *digest = text_digest(name, strlen(name));
	g_autofree char *row = g_strdup_printf("mail-seen/%.20s", digest);
	if (table_has(source->desk->table, row))
		return;
	if (!source->started) {
		store_put(source->desk->store, row, json_true());
		return;
	}

	/* An empty file is announced again once it has been written. */
	struct stat info;
	if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
		return;
	UnreadMail *unread = g_new(UnreadMail, 1);
	*unread = (UnreadMail){
		.order = g_strdup_printf("%012jd.%09ld %s", (intmax_t)info.st_mtim.tv_sec,
		    info.st_mtim.tv_nsec, unique),
		.row = g_steal_pointer(&row),
		.path = g_strdup(path),
	};
	g_tree_replace(source->queue, unread->order, unread);
	read_soon(source);
}

static void
on_scanned(const GError *err, void *data)
{
	MaildirSource *source = data;
	Desk *desk = source->desk;
	g_autofree char *cause = g_strconcat("maildir/", source->name, NULL);
	if (err) {
		messages_notice(desk, NULL, cause,
		    "sources.%s: %s; a Maildir is the folder that holds new/ and cur/",
		    source->name, err->message);
		return;
	}
	messages_all_clear(desk, cause);
	if (!source->started)
		store_put(
		    desk->store, source->row, json_pack("{ss}", "maildir", source->path));
	source->started = true;
	read_soon(source);
}

static int
compare_order(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(a, b);
}

MaildirSource *
maildir_source_new(Desk *desk, const char *name, json_t *options)
{
	MaildirSource *source = g_new(MaildirSource, 1);
	*source = (MaildirSource){
		.desk = desk,
		.name = g_strdup(name),
		.row = g_strconcat(MAILBOX_PREFIX, name, NULL),
		.path = sandbox_expand(desk->path, field_str(options, "maildir")),
		.options = options,
		.queue = g_tree_new_full(compare_order, NULL, NULL, unread_mail_free),
	};
	g_autoptr(json_t) known = table_get(desk->table, source->row);
	source->started = field_is(known, "maildir", source->path);
	source->maildir = maildir_new(
	    desk->watch, source->path, (MaildirListener){ on_found, on_scanned, source });
	maildir_scan(source->maildir);
	return source;
}

void
maildir_source_free(MaildirSource *source)
{
	maildir_free(source->maildir);
	g_clear_handle_id(&source->idle, g_source_remove);
	g_clear_pointer(&source->extraction, extract_cancel);
	g_clear_pointer(&source->reading, unread_mail_free);
	g_tree_unref(source->queue);
	g_free(source->name);
	g_free(source->row);
	g_free(source->path);
	g_free(source);
}

bool
maildir_source_is_busy(const MaildirSource *source)
{
	return source->reading || source->idle || maildir_is_scanning(source->maildir);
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
