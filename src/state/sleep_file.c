#include "state/sleep_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "state/watched_dirs.h"

#define MAX_SIZE (32 * KIB)

static json_t *
read_json(int root, const char *path)
{
	g_autoptr(GBytes) bytes = file_read_beneath(root, path, MAX_SIZE, NULL);
	return bytes
	    ? json_from_text(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
	    : NULL;
}

SleepFile
sleep_file_read(int root)
{
	g_autoptr(json_t) json = read_json(root, ASLEEP_FILE);
	bool asleep = json_is_object(json);
	if (!json)
		json = read_json(root, AWAKE_FILE);
	return (SleepFile){ asleep, field_int(json, "due"), field_int(json, "ran"),
		field_int(json, "print"), json_incref(json_object_get(json, "figures")) };
}

void
sleep_file_clear(SleepFile *file)
{
	g_clear_pointer(&file->figures, json_decref);
}

bool
sleep_file_is_due(const SleepFile *file, int root, Time now)
{
	return !file->asleep || (file->due && file->due <= now) ||
	    file->fingerprint != watched_dirs_fingerprint(root);
}

bool
sleep_file_leave(const SleepFile *file, int root, GError **err)
{
	g_autoptr(json_t) json = json_pack("{sI sI sI sO}", "due", (json_int_t)file->due,
	    "ran", (json_int_t)file->ran, "print", (json_int_t)file->fingerprint,
	    "figures", file->figures);
	g_autofree char *text = json_to_text(json);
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
