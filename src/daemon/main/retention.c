/*
 * retention.c - delete what has been kept long enough.
 *
 *	retention   {next, threads, files}: when to scan again, under these periods
 */
#include "daemon/main/parts.h"

#include "base/file.h"
#include "base/layout.h"
#include "daemon/events/spill.h"
#include "daemon/main/trim.h"
#include "daemon/outbox/send.h"
#include "forget/marker.h"
#include "history/retention_scan.h"
#include "state/clock_row.h"
#include "state/event_row.h"
#include "store/spool_lock.h"
#include "sys/alarm.h"
#include "sys/job.h"

#define ROW "retention"
#define DEFAULT_THREADS (365 * G_TIME_SPAN_DAY)
#define DEFAULT_FILES (30 * G_TIME_SPAN_DAY)

/* A transcript that grows is rewritten about this often in its period; so many a day. */
#define TRIMS_PER_PERIOD 12
#define MOST_TRIMS 100

#define MOST_TRIES 3
#define RETRY_MS 100

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"properties": {"threads": {"type": "string"}, "files": {"type": "string"}}
});
/* clang-format on */

typedef struct Retention {
	GTimeSpan threads, files;
	Alarm *alarm;
	RetentionScan *scan;
	int upkeep; /* the lock, while there is a scan */
	Job *job;
	int tries; /* scans in a row whose trims came too late */
	guint retry;
	GPtrArray *trims; /* drafted by the job, and not installed yet */
} Retention;

static bool
read_period(const Config *config, const char *key, GTimeSpan *period, GError **err)
{
	const char *text = field_str(config_get(config, "retention"), key);
	if (!text)
		return true;
	*period = FOREVER;
	if (g_ascii_strcasecmp(text, "forever") == 0)
		return true;
	if (duration_parse(text, period, NULL) && *period >= G_TIME_SPAN_DAY)
		return true;
	fail(err, EX_CONFIG,
	    "retention.%s: '%s' is neither 'forever' nor a duration of a day or more, such as 90d",
	    key, text);
	return yaml_blame(config->yaml, err);
}

static bool
check(Config *config, GError **err)
{
	GTimeSpan period = 0;
	return yaml_check(config->yaml, "retention", schema, err) &&
	    read_period(config, "threads", &period, err) &&
	    read_period(config, "files", &period, err);
}

static void
add_active(const Desk *desk, GHashTable *transcripts)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "thread/", 0);
	for (guint i = 0; i < rows->len; i++)
		g_hash_table_add(transcripts,
		    layout_transcript(field_str(((Row *)rows->pdata[i])->value, "name")));
}

static void
add_event_text(const Event *event, void *text)
{
	g_string_append_printf(text, "%s %s ", event->text ?: "", event->data ?: "");
	for (size_t i = 0; i < json_array_size(event->media); i++)
		g_string_append_printf(
		    text, "%s ", field_str(json_array_get(event->media, i), "path"));
}

static void
run_scan(void *data)
{
	Retention *retention = ((Desk *)data)->retention;
	RetentionScan *scan = retention->scan;
	retention_scan_run(scan);
	for (guint i = 0; i < scan->aged->len && retention->trims->len < MOST_TRIMS;
	     i++) {
		Trim *trim = trim_prepare(scan->root, scan->aged->pdata[i],
		    scan->now - scan->threads, scan->threads / TRIMS_PER_PERIOD);
		if (trim)
			g_ptr_array_add(retention->trims, trim);
	}
}

static void scan_if_due(void *data);

/* A thread has run while its transcript was being trimmed. */
static gboolean
retry_once_idle(void *data)
{
	Desk *desk = data;
	if (desk_is_working(desk))
		return G_SOURCE_CONTINUE;
	desk->retention->retry = 0;
	store_delete(desk->store, ROW);
	scan_if_due(desk);
	return G_SOURCE_REMOVE;
}

static void
on_scan_committed(void *data)
{
	Desk *desk = data;
	Retention *retention = desk->retention;
	bool overtaken = false;
	for (guint i = 0; i < retention->trims->len; i++)
		overtaken |= !trim_install(retention->trims->pdata[i], desk);
	g_ptr_array_set_size(retention->trims, 0);
	g_clear_pointer(&retention->scan, retention_scan_free);
	close_fdp(&retention->upkeep);
	retention->upkeep = -1;
	retention->tries = overtaken ? retention->tries + 1 : 0;
	if (overtaken && retention->tries < MOST_TRIES)
		retention->retry = g_timeout_add(RETRY_MS, retry_once_idle, desk);
	else
		scan_if_due(desk);
}

static void
on_scanned(void *data)
{
	Desk *desk = data;
	Retention *retention = desk->retention;
	RetentionScan *scan = retention->scan;
	add_active(desk, scan->active);
	spill_list_permanent(desk, scan->active);
	for (guint i = 0; i < scan->expired->len; i++) {
		const char *path = scan->expired->pdata[i];
		if (!g_hash_table_contains(scan->active, path) &&
		    retention_scan_still_expired(scan, path))
			store_discard(desk->store, path);
	}
	store_put(desk->store, ROW,
	    json_pack("{sI sI sI}", "next", (json_int_t)scan->next, "threads",
	        (json_int_t)scan->threads, "files", (json_int_t)scan->files));
	g_clear_pointer(&retention->job, job_free);
	if (retention->trims->len)
		store_checkpoint(desk->store);
	store_then(desk->store, on_scan_committed, desk);
}

static void
scan_if_due(void *data)
{
	Desk *desk = data;
	Retention *retention = desk->retention;
	if (retention->scan || retention->retry)
		return;
	g_autoptr(json_t) last = table_get(desk->table, ROW);
	Time now = desk_now(desk), next = field_int(last, "next");
	if (last && field_int(last, "threads") == retention->threads &&
	    field_int(last, "files") == retention->files &&
	    (!next ||
	        (now < next &&
	            next - now <= MAX(retention->threads, retention->files)))) {
		alarm_set(retention->alarm, next);
		return;
	}
	Time trusted = clock_row_trusted_from(desk->table);
	if (now < trusted || !spool_lock_share_upkeep(desk->root, &retention->upkeep)) {
		alarm_set(retention->alarm, MAX(trusted, now + G_TIME_SPAN_MINUTE));
		return;
	}
	retention->scan =
	    retention_scan_new(desk->root, now, retention->threads, retention->files);
	add_active(desk, retention->scan->active);
	spill_list_permanent(desk, retention->scan->active);
	event_row_foreach(desk->table, add_event_text, retention->scan->in_hand);
	retention->job = job_start(run_scan, on_scanned, desk);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->retention = g_new0(Retention, 1);
	desk->retention->upkeep = -1;
	desk->retention->trims =
	    g_ptr_array_new_with_free_func((GDestroyNotify)trim_free);
	desk->retention->alarm = alarm_new(desk->clock, scan_if_due, desk);
	return true;
}

static void
configure(Desk *desk)
{
	Retention *retention = desk->retention;
	retention->threads = DEFAULT_THREADS;
	retention->files = DEFAULT_FILES;
	read_period(desk->config, "threads", &retention->threads, NULL);
	read_period(desk->config, "files", &retention->files, NULL);
	scan_if_due(desk);
}

static void
resume(Desk *desk)
{
	g_autofree char *path = rewrite_marker_path(desk->root);
	if (path && spool_lock_is_taken(desk->root, SPOOL_LOCK_UPKEEP))
		return; /* it is under way */
	if (path)
		messages_notice(desk, NULL, "history/forget",
		    "Forgetting was cut short, and git may still have the text. Finish it with "
		    "'nightdesk forget --history %s'.",
		    path);
	else
		messages_all_clear(desk, "history/forget");
}

static bool
busy(Desk *desk)
{
	return desk->retention->scan ||
	    (desk->retention->retry && !desk_is_leaving(desk));
}

static void
stop(Desk *desk)
{
	Retention *retention = desk->retention;
	g_clear_pointer(&retention->job, job_free);
	g_clear_pointer(&retention->scan, retention_scan_free);
	g_clear_handle_id(&retention->retry, g_source_remove);
	g_ptr_array_unref(retention->trims);
	close_fdp(&retention->upkeep);
	alarm_free(retention->alarm);
	g_clear_pointer(&desk->retention, g_free);
}

/* The next scan may have been planned by a clock that was ahead. */
static void
clock_stepped(Desk *desk, G_GNUC_UNUSED GTimeSpan step)
{
	scan_if_due(desk);
}

const Part retention_part = {
	.check = check,
	.start = start,
	.configure = configure,
	.resume = resume,
	.busy = busy,
	.stop = stop,
	.clock_stepped = clock_stepped,
};
