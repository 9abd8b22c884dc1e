/*
 * records.c - what the daemon reads back: its log, and transcripts.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/compact.h"
#include "base/file.h"
#include "base/layout.h"
#include "fuzz.h"
#include "store/frame.h"
#include "store/journal.h"

static void
put_file(int root, const char *path, const char *bytes, size_t size)
{
	autoclose int fd = openat(root, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	g_assert_true(file_write_all(fd, bytes, size));
}

/* Only read, never published: these records may name any path. */
static Table *
recover(const char *state, const GString *log, GError **err)
{
	char path[] = "/dev/shm/nightdesk-XXXXXX";
	autoclose int root = open(g_mkdtemp(path), O_RDONLY | O_DIRECTORY);
	g_assert_true(file_make_dirs(root, "spool", NULL));
	if (*state)
		put_file(root, STATE_FILE, state, strlen(state));
	put_file(root, LOG_FILE, log->str, log->len);
	Table *table = journal_read(root, err);
	unlinkat(root, STATE_FILE, 0);
	unlinkat(root, LOG_FILE, 0);
	unlinkat(root, "spool", AT_REMOVEDIR);
	rmdir(path);
	return table;
}

static void
add_frame(GString *log, guint64 number, const char *records)
{
	g_autoptr(GString) frame = g_string_append(frame_new(), records);
	frame_seal(frame, number);
	g_string_append(log, frame->str);
}

/* The input is a snapshot and frames, with | between them. The frames get sound sums. */
static void
assert_any_records_are_judged(const char *text)
{
	g_auto(GStrv) parts = g_strsplit(*text ? text : "|", "|", 8);
	g_autoptr(GString) log = g_string_new(NULL);
	for (guint i = 1; parts[i]; i++)
		add_frame(log, i, parts[i]);
	g_autoptr(GError) err = NULL;
	g_autoptr(Table) table = recover(parts[0], log, &err);
	g_assert_true(!table != !err);
	if (!table)
		return;
	g_ptr_array_unref(table_rows(table, "", 0));
	json_decref(table_get(table, "b"));
	g_bytes_unref(table_fold(table));
	table_count(table, "a");
}

/* The input's tail overwrites a log of three frames, from where its first byte says. */
static void
assert_damage_leaves_whole_frames(const char *bytes, size_t size)
{
	g_autoptr(GString) log = g_string_new(NULL);
	add_frame(log, 1, "put\ta\t\t1\nput\tb\t\t1\n");
	add_frame(log, 2, "put\ta\t\t2\nput\tb\t\t2\n");
	add_frame(log, 3, "put\ta\t\t3\nput\tb\t\t3\n");
	size_t frame = log->len / 3, at = (guchar)bytes[0] % log->len;
	g_string_overwrite_len(log, at, bytes + 1, (gssize)size - 1);
	g_autoptr(Table) table = recover("", log, NULL);
	g_autoptr(json_t) a = table_get(table, "a"), b = table_get(table, "b");
	g_assert_cmpint(json_integer_value(a), ==, json_integer_value(b));
	g_assert_cmpint(json_integer_value(a), >=, at / frame);
}

static void
check_log(GBytes *input)
{
	size_t size = 0;
	const char *bytes = g_bytes_get_data(input, &size);
	if (!size)
		return;
	g_autofree char *text = g_strndup(bytes, size);
	assert_any_records_are_judged(text);
	assert_damage_leaves_whole_frames(bytes, size);
}

const Target log_target = { "log", check_log,
	SEEDS(
	    "state 0000000000000001\na\t1\nb\t{'c':2}\nc/d\t[]\n|put\ta\t\t0\n|delete\tb\t\t\n"
	    "put\tbb\t\t{'a':1}\n|append\ta%09b\t0\t{}\nmove\ta\tb\t\n",
	    "|put\ta\t\t1\n|claim\ta\tb\t1 2\n",
	    "oframe 0000000000000003 0000000012 00000000\n", "P ") };

/* Records are tried one by one, so that a refused one does not hide those after it. */
static void
check_transcript(GBytes *input)
{
	g_autofree char *text = input_text(input);
	g_autoptr(Thread) thread = thread_new("main");
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		g_autoptr(json_t) record = json_from_text(line, end - line, NULL);
		thread_apply(thread, record);
		g_assert_true(
		    thread_next(thread) != NEXT_CALL || thread_next_call(thread));
		json_decref(thread_did(thread));
		compact_is_due(thread, 8192);
	}
	g_autofree char *recap = compact_recap(thread->session.turns, 0, 200);
	assert_text(recap);
}

/* clang-format off */
#define OPENING \
	"{'type':'state','to':'running'}\n" \
	"{'type':'session','prompt':'a','tools':'b','instructions':'c'}\n" \
	"{'type':'input','text':'Hi','context':'a','owner':['Hi'],'media':[{'type':'image/png','path':'a'}]," \
	"'settings':{'timer':'a'},'events':[{'uid':'a','source':'wait','message':true}]}\n" \
	"{'type':'reply','text':'','raw':{},'cost':0.1,'usage':{'input':9,'output':7}," \
	"'calls':[{'id':'a','name':'send','args':{}},{'id':'b','name':'mail','args':{'to':'c'}}]}\n" \
	"{'type':'result','id':'a','tool':'send','text':'ok','ran':true,'changed':['a'],'seen':{'a':'b'}}\n"

const Target transcript_target = { "transcript", check_transcript, SEEDS(
	OPENING
	"{'type':'deferral','id':'b','request':'abc123'}\n"
	"{'type':'end','state':'failed','time':1}\n"
	"{'type':'resume','events':[{'uid':'a'}]}\n"
	"{'type':'decision','call':'b','request':'abc123','tool':'mail','ran':true}\n"
	"{'type':'message','kind':'reply'}\n",
	OPENING
	"{'type':'result','id':'b','text':'no','error':true,'limit':'calls','tainted':true}\n"
	"{'type':'error','drop':'media','stumble':true,'usage':{'input':9223372036854775807,'output':1}}\n"
	"{'type':'grant','limit':'thread'}\n"
	"{'type':'compact','budget':100,'overflow':true}\n"
	"{'type':'compact','budget':100,'skip':true}\n"
	"{'type':'session','prompt':'a','compacted':true}\n") };
/* clang-format on */
