#include "state/sleep_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "state/watched_dirs.h"

#define LARGEST_WORD (32 * KIB)

static json_t *
read_word(int root, const char *path)
{
	g_autoptr(GBytes) bytes = file_read_beneath(root, path, LARGEST_WORD, NULL);
	return bytes
	    ? json_from_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
	    : NULL;
}

SleepFile
sleep_file_read(int root)
{
	g_autoptr(json_t) word = read_word(root, ASLEEP_FILE);
	bool asleep = json_is_object(word);
	if (!word)
		word = read_word(root, AWAKE_FILE);
	return (SleepFile){ asleep, field_int(word, "due"), field_int(word, "ran"),
		field_int(word, "print"), json_incref(json_object_get(word, "figures")) };
}

void
sleep_file_clear(SleepFile *wakeup)
{
	g_clear_pointer(&wakeup->figures, json_decref);
}

bool
sleep_file_is_due(const SleepFile *wakeup, int root, Time now)
{
	return !wakeup->asleep || (wakeup->due && wakeup->due <= now) ||
	    wakeup->print != watched_dirs_fingerprint(root);
}

bool
sleep_file_leave(const SleepFile *wakeup, int root, GError **err)
{
	g_autoptr(json_t) word = json_pack("{sI sI sI sO}", "due",
	    (json_int_t)wakeup->due, "ran", (json_int_t)wakeup->ran, "print",
	    (json_int_t)wakeup->print, "figures", wakeup->figures);
	g_autofree char *text = json_to_text(word);
	autoclose int fd =
	    file_open_beneath(root, AWAKE_FILE, O_WRONLY | O_CREAT | O_TRUNC);
	return (fd >= 0 && file_write_all(fd, text, strlen(text)) &&
	           close(g_steal_fd(&fd)) == 0 &&
	           renameat(root, AWAKE_FILE, root, ASLEEP_FILE) == 0) ||
	    fail_errno(err, "write " ASLEEP_FILE);
}

bool
sleep_file_withdraw(int root)
{
	return renameat(root, ASLEEP_FILE, root, AWAKE_FILE) == 0;
}
