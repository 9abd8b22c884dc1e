#include "daemon/memory/sent_log.h"

#include <string.h>

#include "base/fact.h"
#include "base/file.h"
#include "daemon/history/history.h"
#include "memory/sent.h"

#define ROWS "sent/"
#define OWNER "sent"
#define DELAY_MS 1000

struct SentLog {
	Desk *desk;
	guint timeout;   /* set while rows wait */
	int unpublished; /* flushes that are not on disk yet */
	json_t *latest;
	bool stale; /* latest must be read again */
};

/* A file that is being added to. */
typedef struct {
	char *day; /* the path of its first part */
	int part;
	char *path;
	GBytes *before;
	GString *text;
} SentFile;

static void
sent_file_close(Desk *desk, SentFile *file)
{
	if (!file->text)
		return;
	g_autoptr(GBytes) after = g_string_free_to_bytes(g_steal_pointer(&file->text));
	history_write(desk, OWNER, file->path, file->before, after);
	g_clear_pointer(&file->before, g_bytes_unref);
}

/* Opens the next part, unless it is full, in the way, or has had its trust changed. */
static void
sent_file_try_next(Desk *desk, SentFile *file, const json_t *entry)
{
	g_free(file->path);
	file->path = sent_path(entry, ++file->part, desk->config->zone);
	g_autoptr(GError) err = NULL;
	g_autoptr(GBytes) bytes = store_read(desk->store, file->path, SENT_FULL, &err);
	const char *text = bytes ? g_bytes_get_data(bytes, NULL) : "";
	bool usable = bytes
	    ? g_bytes_get_size(bytes) < SENT_FULL &&
	        fact_is_stamped(text) == field_bool(entry, "tainted")
	    : error_is_missing(err) || !file_exists(desk->root, file->path);
	if (usable) {
		file->text = g_string_new(text);
		file->before = g_steal_pointer(&bytes);
	}
}

static void
sent_file_add(Desk *desk, SentFile *file, const json_t *entry)
{
	g_autofree char *day = sent_path(entry, 1, desk->config->zone);
	if (g_strcmp0(day, file->day) != 0) {
		sent_file_close(desk, file);
		g_free(file->day);
		file->day = g_steal_pointer(&day);
		file->part = 0;
	}
	while (!file->text)
		sent_file_try_next(desk, file, entry);
	sent_append(file->text, entry, desk->config->zone);
	if (file->text->len >= SENT_FULL)
		sent_file_close(desk, file);
}

static void
published(void *data)
{
	SentLog *log = data;
	log->unpublished--;
}

bool
sent_log_flush(SentLog *log)
{
	if (!log->timeout)
		return false;
	g_clear_handle_id(&log->timeout, g_source_remove);

	/* The rows wait out a rebase, which would stumble over the files or undo them. */
	Desk *desk = log->desk;
	if (history_is_frozen(desk))
		return false;
	SentFile files[2] = { 0 }; /* by whether they are stamped */
	g_autoptr(GPtrArray) rows = table_rows(desk->table, ROWS, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		sent_file_add(
		    desk, &files[field_bool(row->value, "tainted")], row->value);
		store_delete(desk->store, row->key);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		sent_file_close(desk, &files[i]);
		g_free(files[i].day);
		g_free(files[i].path);
	}

	g_autofree char *subject = g_strdup_printf(
	    "Log %u sent message%s", rows->len, rows->len == 1 ? "" : "s");
	history_commit(desk, OWNER, &(Commit){ .subject = subject });
	log->unpublished++;
	store_then(desk->store, published, log);
	return true;
}

static gboolean
flush_due(void *log)
{
	sent_log_flush(log);
	return G_SOURCE_REMOVE;
}

static void
flush_soon(SentLog *log)
{
	if (!log->timeout)
		log->timeout = g_timeout_add(DELAY_MS, flush_due, log);
}

SentLog *
sent_log_new(Desk *desk)
{
	SentLog *log = g_new(SentLog, 1);
	*log = (SentLog){ .desk = desk, .latest = json_array(), .stale = true };
	return log;
}

void
sent_log_resume(SentLog *log)
{
	if (table_count(log->desk->table, ROWS))
		flush_soon(log);
}

void
sent_log_free(SentLog *log)
{
	g_clear_handle_id(&log->timeout, g_source_remove);
	json_decref(log->latest);
	g_free(log);
}

void
sent_log_add(SentLog *log, const Message *message)
{
	json_t *entry = sent_entry(message);
	g_autofree char *key = g_strconcat(ROWS, message->id, NULL);
	sent_keep_latest(log->latest, entry);
	store_put(log->desk->store, key, entry);
	flush_soon(log);
}

void
sent_log_reread(SentLog *log)
{
	log->stale = true;
}

static void
load_latest(SentLog *log)
{
	json_decref(log->latest);
	log->latest = sent_read_latest(log->desk->root, log->desk->config->zone);
	log->stale = false;
	g_autoptr(GPtrArray) rows = table_rows(log->desk->table, ROWS, 0);
	for (guint i = 0; i < rows->len; i++)
		sent_keep_latest(log->latest, ((Row *)rows->pdata[i])->value);
}

char *
sent_log_latest(SentLog *log, Labels labels, const json_t *known, bool *personal)
{
	/* Until a flush is published, its entries are neither rows nor in the files. */
	if (log->stale && !log->unpublished)
		load_latest(log);
	return sent_render(log->latest, labels, known, log->desk->config->zone, personal);
}
