#include "cli/post.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/id.h"
#include "base/json_lead.h"
#include "base/layout.h"
#include "base/message.h"
#include "base/text.h"
#include "base/transcript.h"
#include "cli/message_text.h"
#include "cli/ticker.h"
#include "inbox/drop.h"
#include "state/blockers.h"
#include "state/event_row.h"

/* A retry that is further off than this is not waited for. */
#define LONGEST_RETRY_WAIT (5 * G_TIME_SPAN_SECOND)

#define WAITING "waiting for the answer"

static char *
render_note(json_t *fields)
{
	g_autoptr(json_t) front = json_copy(fields);
	json_object_del(front, "text");
	return note_render(front, field_str(fields, "text"));
}

static char *
new_file_name(const GPtrArray *parts)
{
	g_autofree char *id = id_new(g_get_real_time());
	return g_strconcat(DROP_SENT, id, parts && parts->len ? ".parcel" : ".md", NULL);
}

static bool
post_as(const Cli *cli, const char *name, json_t *fields, const GPtrArray *parts,
    GError **err)
{
	g_autoptr(GBytes) file = g_str_has_suffix(name, ".md")
	    ? bytes_take_text(render_note(fields))
	    : g_string_free_to_bytes(parcel_pack(fields, parts));
	size_t size = 0;
	const void *bytes = g_bytes_get_data(file, &size);
	if (size > DROP_LIMIT)
		return fail(err, EX_DATAERR, "an event may have at most %zu MiB",
		    DROP_LIMIT / MIB);

	g_autofree char *path = g_strconcat(INBOX_DIR "/new/", name, NULL);
	if (!file_make_dirs(cli->root, INBOX_DIR "/tmp", err) ||
	    !file_make_dirs(cli->root, INBOX_DIR "/new", err))
		return false;
	return file_deliver(cli->root, INBOX_DIR "/tmp", path, bytes, size, err);
}

bool
post_event(const Cli *cli, json_t *fields, const GPtrArray *parts, GError **err)
{
	g_autofree char *name = new_file_name(parts);
	return post_as(cli, name, fields, parts, err);
}

/* Follows a transcript, which tells of every message whatever channel takes it. */
typedef struct {
	const Cli *cli;
	const char *thread, *id, *file;
	char *path;
	ino_t inode;
	off_t offset;
	int seen, printed; /* messages */
	bool taken, ended; /* our event, and its run */
	bool done;
	GPid daemon; /* one that we started */
	int starts;
	int daemon_stderr; /* its stderr */
	Ticker *ticker;
} ReplyWait;

static bool
is_in_outbox(int root, const char *name)
{
	static const char *const folders[] = { "queue", "new", "cur", "dead" };
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
		g_autofree char *path =
		    g_strdup_printf(OUTBOX_DIR "/%s/%s.md", folders[i], name);
		if (file_exists(root, path))
			return true;
	}
	return false;
}

/* A transcript is published just before the files that it tells of, a request's too. */
static void
mark_read(int root, const char *id)
{
	g_autofree char *name = id_escape(id);
	gint64 deadline = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
	while (!is_in_outbox(root, name) && g_get_monotonic_time() < deadline)
		g_usleep(250);
	g_autofree char *unread = g_strdup_printf(OUTBOX_DIR "/new/%s.md", name),
	                *read = g_strdup_printf(OUTBOX_DIR "/cur/%s.md", name);
	renameat(root, unread, root, read);
}

static void
print_message(ReplyWait *waiting, const json_t *record)
{
	Message message = message_text_from_record(record);
	g_autofree char *text = message_text_body(&message);
	ticker_end(waiting->ticker);
	printf("%s\n", text);
	fflush(stdout);

	/* The daemon's lines go to stderr, since scripts take stdout for the answer. */
	g_autofree char *footer = message_text_footer(waiting->cli, &message);
	fputs(footer, stderr);
	waiting->ticker = ticker_begin(WAITING);
	mark_read(waiting->cli->root, message.id);
}

static bool
handle_record(ReplyWait *waiting, const json_t *record, GError **err)
{
	const json_t *events = json_object_get(record, "events");
	for (size_t i = 0; i < json_array_size(events); i++)
		waiting->taken |= field_is(json_array_get(events, i), "id", waiting->id);
	if (!waiting->taken)
		return true;
	if (field_is(record, "type", "message") && ++waiting->seen > waiting->printed) {
		print_message(waiting, record);
		waiting->printed++;
	}

	waiting->done = waiting->ended && field_is(record, "type", "state");
	waiting->ended |= field_is(record, "type", "end");
	if (waiting->done && field_is(record, "to", "failed"))
		return fail(err, EX_UNAVAILABLE, "the run failed");
	return !(waiting->done && field_is(record, "to", "cancelled")) ||
	    fail(err, EX_UNAVAILABLE, "the thread was cancelled");
}

static bool
takes_events(const char *line, size_t size)
{
	return json_leads_with(line, size, "type", "input") ||
	    json_leads_with(line, size, "type", "decision") ||
	    json_leads_with(line, size, "type", "resume");
}

static bool
read_new_records(ReplyWait *waiting, GError **err)
{
	g_autoptr(Transcript) transcript =
	    transcript_open(waiting->cli->root, waiting->path, NULL);
	if (!transcript)
		return true;
	/* Start over if the transcript was replaced, as `forget` and retention do. */
	if (transcript_inode(transcript) != waiting->inode ||
	    transcript_size(transcript) < waiting->offset) {
		waiting->inode = transcript_inode(transcript);
		waiting->offset = waiting->seen = 0;
		waiting->taken = waiting->ended = false;
	}
	transcript_seek(transcript, waiting->offset);
	size_t size = 0;
	for (const char *line;
	     !waiting->done && (line = transcript_line(transcript, &size));) {
		waiting->offset = transcript_offset(transcript);
		bool matters = waiting->taken || takes_events(line, size);
		g_autoptr(json_t) record =
		    matters ? json_from_text(line, size, NULL) : NULL;
		if (record && !handle_record(waiting, record, err))
			return false;
	}
	return transcript_check(transcript, err);
}

static bool
thread_holds_event(const Table *table, const char *thread, const char *id)
{
	g_autoptr(GPtrArray) rows = event_rows(table, thread, 0);
	for (guint i = 0; i < rows->len; i++)
		if (g_strcmp0(event_from_json(((const Row *)rows->pdata[i])->value).id,
		        id) == 0)
			return true;
	return false;
}

/*
 * Whether the event has left the desk. The places are checked in the order in which an
 * event passes them, so one in transit is not missed.
 */
static bool
is_gone(const ReplyWait *waiting)
{
	int root = waiting->cli->root;
	g_autofree char *path = g_strconcat(INBOX_DIR "/new/", waiting->file, NULL);
	if (file_exists(root, path))
		return false;
	g_autoptr(GPtrArray) in_hand = file_list(root, INBOX_DIR "/cur");
	for (guint i = 0; i < in_hand->len; i++)
		if (g_str_has_suffix(in_hand->pdata[i], waiting->file))
			return false;
	g_autoptr(Table) table = store_peek(root, NULL);
	return table && !thread_holds_event(table, waiting->thread, waiting->id);
}

static char *
explain_hold(const ThreadRow *row)
{
	return g_strconcat(
	    row->hold.kind != HOLD_TRANSCRIPT && row->state == STATE_RETRY_SCHEDULED
	        ? "the model fails: "
	        : "",
	    row->reason ?: "it has not run", "; see 'nightdesk doctor'", NULL);
}

char *
post_obstacle(const Cli *cli, const Table *table, const char *thread, const char *id)
{
	g_autoptr(ThreadRow) row = thread_row_load(table, thread);
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autofree char *today = time_format_as(g_get_real_time(), zone, "%F");
	unsigned blockers = thread_blockers(table, row, today);
	if (blockers & BLOCKED_PAUSED)
		return g_strdup("it is paused; see 'nightdesk resume'");
	if (blockers & (BLOCKED_STALLED | BLOCKED_BY_LOGIN) &&
	    (row->hold.kind ||
	        row->not_before > g_get_real_time() + LONGEST_RETRY_WAIT) &&
	    thread_holds_event(table, thread, id))
		return explain_hold(row);
	if (blockers & BLOCKED_BY_DAY_BUDGET)
		return g_strdup("today's budget is spent; see 'nightdesk pending'");
	return NULL;
}

static bool
start_daemon(ReplyWait *waiting, GError **err)
{
	g_autofree char *program = file_beside_program("nightdeskd");
	const char *argv[] = { program, "run", "--once", "-d", waiting->cli->path, NULL };
	waiting->starts++;
	return g_spawn_async_with_fds(NULL, (char **)argv, NULL,
	    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
	    &waiting->daemon, -1, -1, waiting->daemon_stderr, err);
}

/* Called only if the daemon failed: otherwise its stderr would repeat our messages. */
static void
print_daemon_stderr(const ReplyWait *waiting)
{
	lseek(waiting->daemon_stderr, 0, SEEK_SET);
	g_autoptr(GBytes) said =
	    file_read_fd(waiting->daemon_stderr, "stderr", MIB, NULL);
	if (said)
		fputs(g_bytes_get_data(said, NULL), stderr);
}

static bool
reap_daemon(ReplyWait *waiting, int flags, GError **err)
{
	int status = 0;
	if (!waiting->daemon || waitpid(waiting->daemon, &status, flags) == 0)
		return true;
	waiting->daemon = 0;
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : EX_SOFTWARE;
	waiting->starts -= code == EX_TEMPFAIL; /* another was quicker */
	if (code == 0 || code == EX_TEMPFAIL)
		return true;
	print_daemon_stderr(waiting);
	return fail(err, code, "the event is kept, for when the desk can run");
}

static bool
check_progress(ReplyWait *waiting, bool running, GError **err)
{
	g_autoptr(Table) table = store_peek(waiting->cli->root, err);
	if (!table)
		return false;
	g_autofree char *why =
	    post_obstacle(waiting->cli, table, waiting->thread, waiting->id);
	if (!why && !running && waiting->starts) {
		g_autoptr(ThreadRow) row = thread_row_load(table, waiting->thread);
		why = explain_hold(row);
	}
	return !why ||
	    fail(err, EX_TEMPFAIL, "no answer yet, but the event is kept: %s", why);
}

static bool
wait_for_reply(ReplyWait *waiting, GError **err)
{
	for (gint64 checked = g_get_monotonic_time();; cli_wait()) {
		if (!reap_daemon(waiting, WNOHANG, err))
			return false;
		bool running = waiting->daemon || store_is_attended(waiting->cli->root);
		bool due = running
		    ? g_get_monotonic_time() - checked > 200 * G_TIME_SPAN_MILLISECOND
		    : waiting->starts > 0;
		bool gone = due && !waiting->taken && is_gone(waiting);
		if (!read_new_records(waiting, err))
			return false;
		if (waiting->done)
			return true;
		if (gone && !waiting->taken)
			return fail(err, EX_UNAVAILABLE,
			    "no answer will come here: the event was cancelled, was a repeat, or went to another thread");

		if (due) {
			checked = g_get_monotonic_time();
			if (!check_progress(waiting, running, err))
				return false;
		}
		if (!running && !start_daemon(waiting, err))
			return false;
	}
}

/* An event whose key is waited for goes to that thread, whichever it names. */
static void
resolve_thread(const Cli *cli, json_t *fields)
{
	const char *key = field_str(fields, "key");
	g_autoptr(Table) table = key ? store_peek(cli->root, NULL) : NULL;
	g_autoptr(json_t) waiters = table ? thread_row_waiters(table, key) : NULL;
	if (json_array_size(waiters))
		json_object_set(fields, "thread", json_array_get(waiters, 0));
	else if (!field_str(fields, "thread"))
		field_set_str(fields, "thread",
		    field_is(fields, "kind", "message") && field_str(fields, "text")
		        ? "main"
		        : field_str(fields, "id"));
}

bool
post_and_wait(const Cli *cli, json_t *fields, const GPtrArray *parts, GError **err)
{
	/* An id of the caller's may be a repeat, whose answer is further back. */
	bool repeatable = field_str(fields, "id");
	g_autofree char *id =
	    repeatable ? g_strdup(field_str(fields, "id")) : id_new(g_get_real_time());
	field_set_str(fields, "id", id);
	resolve_thread(cli, fields);

	g_autofree char *file = new_file_name(parts);
	g_autofree char *path = layout_transcript(field_str(fields, "thread"));
	autoclose int daemon_stderr = memfd_create("stderr", MFD_CLOEXEC);
	ReplyWait waiting = { .cli = cli,
		.daemon_stderr = daemon_stderr,
		.thread = field_str(fields, "thread"),
		.id = id,
		.file = file,
		.path = path };
	struct stat before;
	if (!repeatable && fstatat(cli->root, path, &before, 0) == 0) {
		waiting.inode = before.st_ino;
		waiting.offset = before.st_size;
	}

	g_autoptr(Watch) watch = cli_watch(cli, THREADS_DIR, err);
	waiting.ticker = ticker_begin(WAITING);
	bool answered = watch && post_as(cli, file, fields, parts, err) &&
	    wait_for_reply(&waiting, err);
	ticker_end(waiting.ticker);
	reap_daemon(&waiting, 0, NULL);
	return answered;
}
