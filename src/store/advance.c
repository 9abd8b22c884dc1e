#include "store/advance.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/layout.h"

bool
advance_write(
    const Files *files, int *fd, const Table *table, GHashTable *keys, guint64 number)
{
	g_autoptr(GString) frame = frame_new();
	GHashTableIter each;
	g_hash_table_iter_init(&each, keys);
	for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
		g_autofree char *text = table_get_text(table, key);
		if (text)
			frame_add(frame, &(Record){ VERB_PUT, key, NULL, text });
	}
	frame_seal(frame, number);
	if (*fd < 0)
		*fd = files->disk->openat(files->root, ADVANCE_FILE,
		    O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
	return *fd >= 0 && files_write_at(files, *fd, frame->str, frame->len, 0);
}

typedef struct {
	Table *table;
	GHashTable *keys;
} Replay;

static bool
set_row(const Record *record, void *data, G_GNUC_UNUSED GError **err)
{
	Replay *replay = data;
	table_set(replay->table, record->target, record->body);
	g_hash_table_add(replay->keys, g_strdup(record->target));
	return true;
}

GHashTable *
advance_replay(int root, Table *table, guint64 number)
{
	Replay replay = { table, paths_new() };
	GBytes *bytes = file_read_beneath(root, ADVANCE_FILE, 16 * MIB, NULL);
	size_t size = 0;
	g_autofree char *frame = bytes ? g_bytes_unref_to_data(bytes, &size) : NULL;
	guint64 written = 0;
	size_t length = frame_check(frame, size, &written);
	if (length && written > number)
		frame_apply(frame, length, set_row, &replay, NULL);
	return replay.keys;
}
