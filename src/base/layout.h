/*
 * layout.h - where things are in a desk, and which format it has.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

#define FORMAT_FILE ".nightdesk-format"
#define FORMAT_VERSION 2
#define FORMAT_TEXT G_STRINGIFY(FORMAT_VERSION) "\n"

#define MEMORY_DIR "memory"
#define INBOX_DIR "spool/inbox"
#define OUTBOX_DIR "spool/outbox"
#define THREADS_DIR "spool/threads"
#define PROMPTS_DIR "spool/prompts"
#define MEDIA_DIR "spool/media"
#define CONTROL_DIR "spool/control"
#define LIVE_DIR "spool/live"
#define CACHE_DIR "spool/cache"
#define STAGE_DIR "spool/stage"
#define LOG_FILE "spool/log"
#define LOCKS_FILE "spool/locks"
#define STATE_FILE "spool/state"
#define ASLEEP_FILE "spool/asleep"
#define AWAKE_FILE "spool/awake"
#define WATCHED_DIR "spool/watched"
#define KEPT_DIR "work/kept"
#define PRIVATE_KEPT_DIR "work/private/kept"

/* The control file in every backup. It sorts before any written after the restore. */
#define RESTORED_ORDER CONTROL_DIR "/0-restored.json"

/* In the folder that holds a desk, locked while `serve` runs there. */
#define SERVING_FILE ".serving"

/* Ends the name of the file that says why its neighbour is in a dead/ folder. */
#define DEAD_REASON ".reason"

/* Opens the desk at path, if it is one whose format we know. */
int layout_open(const char *path, GError **err);

/* Durably, and in place, since the file is also a lock: see cli/quiesce.h. */
bool layout_write_format(int root, GError **err);

/* Both fail, and name it, if a folder is a symlink: one of the spool's; or any that is
 * written. */
bool layout_check_spool(int root, GError **err);
bool layout_check_links(int root, GError **err);

/* Makes the folders that git does not carry, where they are missing. */
bool layout_make_dirs(int root, GError **err);

/* Whether a file that the daemon creates at path is a tool's program, and so executable.
 */
bool layout_is_program(const char *path);

/* The path of a thread's transcript. */
char *layout_transcript(const char *thread);

/* The thread whose transcript is at path, or NULL. */
char *layout_thread_of(const char *path);
