/*
 * chat_terminal.c - a chat at a terminal, where the owner can type while the agent works.
 */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <glib-unix.h>

#include "approvals/request.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/transcript.h"
#include "cli/chat.h"
#include "cli/commands.h"
#include "cli/post.h"
#include "state/thread_row.h"
#include "store/store.h"

#define HISTORY_BYTES (512 * KIB)

/* The daemon is out of reach of Ctrl-C, and does not outlive a chat that is killed. */
static void
detach(G_GNUC_UNUSED void *data)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void
note_daemon_exit(Chat *chat)
{
	int status = 0;
	if (!chat->daemon || waitpid(chat->daemon, &status, WNOHANG) == 0)
		return;
	chat->daemon = 0;
	lseek(chat->daemon_stderr, 0, SEEK_SET);
	g_autoptr(GBytes) said =
	    file_read_fd(chat->daemon_stderr, "stderr", 16 * MIB, NULL);
	g_autofree char *text =
	    said ? g_strchomp(text_decode_bytes(said, NULL)) : g_strdup("");
	if (status && !store_is_attended(chat->cli->root))
		chat_remark(
		    chat, "%s", strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text);
}

static void
need_daemon(Chat *chat)
{
	if (chat->daemon || store_is_attended(chat->cli->root))
		return;
	g_autofree char *program = file_beside_program("nightdeskd");
	const char *argv[] = { program, "run", "-d", chat->cli->path, NULL };
	g_autoptr(GError) err = NULL;
	close_fdp(&chat->daemon_stderr);
	chat->daemon_stderr = memfd_create("stderr", MFD_CLOEXEC);
	if (g_spawn_async_with_fds(NULL, (char **)argv, NULL,
	        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, detach, NULL,
	        &chat->daemon, -1, -1, chat->daemon_stderr, &err))
		chat_remark(chat, "No daemon was running, so one runs until you leave.");
	else
		chat_remark(chat, "%s", err->message);
}

/* Says so if no answer is coming, which no record would tell. */
static gboolean
on_check(void *data)
{
	Chat *chat = data;
	const char *id = json_string_value(json_array_get(chat->posted, 0));
	g_autoptr(Table) table =
	    id && !chat->running ? store_peek(chat->cli->root, NULL) : NULL;
	g_autofree char *why =
	    table ? post_obstacle(chat->cli, table, chat->thread, id) : NULL;
	if (chat_is_busy(chat) && !chat->daemon && !store_is_attended(chat->cli->root) &&
	    !why)
		why = g_strdup("no daemon runs; your next line starts one");
	if (why) {
		chat_remark(chat, "No answer yet, but your message is kept: %s", why);
		json_array_clear(chat->posted);
		chat->running = false;
		chat->held = true;
		chat_refresh(chat);
	}
	if (chat_is_busy(chat))
		return G_SOURCE_CONTINUE;
	chat->check = 0;
	return G_SOURCE_REMOVE;
}

static void
on_settled(void *data)
{
	Chat *chat = data;
	if (!chat->check && chat_is_busy(chat))
		chat->check = g_timeout_add_seconds(1, on_check, chat);
	chat_refresh(chat);
}

static void
post(Chat *chat, const char *text)
{
	g_autofree char *id = id_new(g_get_real_time());
	g_autoptr(json_t) fields = json_pack("{ss ss ss ss}", "id", id, "thread",
	    chat->thread, "kind", "message", "text", text);
	g_autoptr(GError) err = NULL;
	if (post_event(chat->cli, fields, NULL, &err))
		strings_add(chat->posted, id);
	else
		chat_remark(chat, "Not sent: %s", err->message);
}

static void
obey(Chat *chat, Verb verb, const char *rest)
{
	g_autoptr(json_t) order = NULL;
	g_autoptr(GError) err = NULL;
	g_autofree char *answer = chat_verb(chat->cli, chat->thread, verb, &order, &err);
	if (order)
		g_free(cli_leave_order(chat->cli, order, err ? NULL : &err));
	g_autofree char *text = g_strconcat(answer, "\n", NULL);
	if (err)
		chat_remark(chat, "%s", err->message);
	else
		screen_print(chat->screen, text);
	if (verb == VERB_STOP)
		json_array_clear(chat->posted);
	if (verb == VERB_HELP)
		chat_remark(chat,
		    "Ctrl-C stops the run, and Ctrl-D leaves. What you write meanwhile steers it.");
	if (verb == VERB_PENDING) {
		json_array_clear(chat->passed);
		strings_add(chat->passed, field_str(chat->offer, "id") ?: "");
		chat->offers_all = chat->offer_due = true;
	}
	if (!err && *rest)
		post(chat, rest);
}

static void
on_line(const char *line, void *data)
{
	Chat *chat = data;
	const char *rest = NULL;
	Verb verb = verb_parse(line, &rest);
	chat->over = !line && chat->leaving;
	chat->leaving = !line;
	if (line && !(chat->offer && !verb))
		screen_remember(chat->screen, line);
	if (verb)
		obey(chat, verb, rest);
	else if (line && !chat_decide(chat, line) && *line)
		post(chat, line);
	if (line && *line)
		need_daemon(chat);
	if (chat->offer_due)
		chat_review_requests(chat);
	on_settled(chat);
}

static void
interrupt(Chat *chat)
{
	if (chat_is_busy(chat) || chat->output->len ||
	    (chat->held && !screen_has_typing(chat->screen)))
		obey(chat, VERB_STOP, "");
	else if (screen_has_typing(chat->screen))
		screen_clear_typing(chat->screen);
	else if (!chat_decide(chat, ""))
		chat_remark(chat, "Nothing is running here. Ctrl-D leaves.");
	if (chat->offer_due)
		chat_review_requests(chat);
}

static gboolean
on_signal(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Chat *chat = data;
	struct signalfd_siginfo info;
	if (read(fd, &info, sizeof info) != sizeof info)
		return G_SOURCE_CONTINUE;
	if (info.ssi_signo == SIGINT)
		interrupt(chat);
	else if (info.ssi_signo == SIGWINCH)
		screen_resize(chat->screen);
	else if (info.ssi_signo == SIGTSTP)
		screen_suspend(chat->screen);
	else if (info.ssi_signo == SIGCHLD)
		note_daemon_exit(chat);
	else
		chat->over = true;
	chat_refresh(chat);
	return G_SOURCE_CONTINUE;
}

static int
take_signals(void)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP,
		SIGCHLD };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
		sigaddset(&set, taken[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void
on_requests(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *data)
{
	Chat *chat = data;
	follow_catch_up(chat->follower);
	chat_review_requests(chat);
	chat_refresh(chat);
}

/* The transcript is the history, so no other file keeps what `forget` must erase. */
static void
recall_history(Chat *chat)
{
	bool whole;
	g_autoptr(json_t) records =
	    transcript_tail(chat->cli->root, chat->thread, HISTORY_BYTES, &whole, NULL);
	for (size_t i = 0; i < json_array_size(records); i++) {
		const json_t *record = json_array_get(records, i);
		const json_t *words = json_object_get(record, "owner");
		bool message = field_bool(
		    json_array_get(json_object_get(record, "events"), 0), "message");
		for (size_t j = 0; message && j < json_array_size(words); j++) {
			g_autofree char *line =
			    g_strdup(json_string_value(json_array_get(words, j)) ?: "");
			screen_remember(chat->screen, g_strchomp(line));
		}
	}
}

static void
greet(Chat *chat)
{
	int root = chat->cli->root;
	chat_remark(
	    chat, "/help lists the commands. Ctrl-C stops the run, and Ctrl-D leaves.");
	g_autoptr(GPtrArray) unread = file_list(root, OUTBOX_DIR "/new");
	g_autofree char *nightdesk = cli_invocation(chat->cli);
	if (unread->len)
		chat_remark(chat, "%u unread; see '%s read'.", unread->len, nightdesk);
	g_autoptr(Table) table = store_peek(root, NULL);
	g_autoptr(ThreadRow) row = table ? thread_row_load(table, chat->thread) : NULL;
	chat->running = row && row->state == STATE_RUNNING;
	chat->held =
	    row && (row->state == STATE_QUEUED || row->state == STATE_RETRY_SCHEDULED);
	need_daemon(chat);
	chat_review_requests(chat);
}

static void
converse(Chat *chat, Watch *watch)
{
	autoclose int signals = take_signals();
	g_unix_fd_add(signals, G_IO_IN, on_signal, chat);
	watch_add(watch, OUTBOX_DIR "/new", false, chat_show_delivered, chat);
	watch_add(watch, OUTBOX_DIR "/cur", false, chat_show_delivered, chat);
	watch_add(watch, folder_path(FOLDER_PENDING), false, on_requests, chat);
	chat->screen = screen_new(on_line, chat);
	recall_history(chat);
	greet(chat);
	on_settled(chat);
	while (!chat->over)
		g_main_context_iteration(NULL, TRUE);

	if (chat->daemon) {
		kill(chat->daemon, SIGTERM);
		waitpid(chat->daemon, NULL, 0);
	}
	watch_drain(watch);
	screen_free(chat->screen);
	while (g_source_remove_by_user_data(chat))
		continue;
}

bool
cmd_chat_at_terminal(Cli *cli, GError **err)
{
	g_autofree char *thread = chat_open(cli, err);
	g_autoptr(Watch) watch = thread ? watch_new(cli->path, err) : NULL;
	if (!watch)
		return false;
	g_autoptr(json_t) posted = json_array(), passed = json_array();
	g_autoptr(GHashTable) shown =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) words = g_string_new(NULL), output = g_string_new(NULL);
	Chat chat = { .cli = cli,
		.thread = thread,
		.daemon_stderr = -1,
		.posted = posted,
		.passed = passed,
		.shown = shown,
		.words = words,
		.output = output };
	g_autoptr(Follower) follower = chat.follower = follow_start(cli, thread, -1,
	    (FollowHooks){ chat_show_record, chat_show_piece, on_settled, &chat }, err);
	if (follower)
		converse(&chat, watch);
	json_decref(chat.offer);
	close_fdp(&chat.daemon_stderr);
	return follower != NULL;
}
