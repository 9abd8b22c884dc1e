/*
 * retention.c - delete what has been kept long enough.
 *
 *	retention   {next, threads, files}: when to scan again, under these periods
 */
#include "daemon/main/parts.h"

#include "base/layout.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/send.h"
#include "forget/marker.h"
#include "history/retention_scan.h"
#include "state/event_row.h"
#include "sys/alarm.h"
#include "sys/job.h"

#define ROW "retention"
#define DEFAULT_THREADS (365 * G_TIME_SPAN_DAY)
#define DEFAULT_FILES (30 * G_TIME_SPAN_DAY)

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
	Job *job;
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
	retention_scan_run(((Desk *)data)->retention->scan);
}

static void scan_if_due(void *data);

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
	g_clear_pointer(&retention->scan, retention_scan_free);
	store_then(desk->store, scan_if_due, desk);
}

static void
scan_if_due(void *data)
{
	Desk *desk = data;
	Retention *retention = desk->retention;
	if (retention->job)
		return;
	g_autoptr(json_t) last = table_get(desk->table, ROW);
	Time now = desk_now(desk), next = field_int(last, "next");
	if (last && field_int(last, "threads") == retention->threads &&
	    field_int(last, "files") == retention->files && (!next || now < next)) {
		alarm_set(retention->alarm, next);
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
	return desk->retention->job;
}

static void
stop(Desk *desk)
{
	Retention *retention = desk->retention;
	g_clear_pointer(&retention->job, job_free);
	g_clear_pointer(&retention->scan, retention_scan_free);
	alarm_free(retention->alarm);
	g_clear_pointer(&desk->retention, g_free);
}

const Part retention_part = {
	.check = check,
	.start = start,
	.configure = configure,
	.resume = resume,
	.busy = busy,
	.stop = stop,
};
