#include "daemon/builtins/send_files.h"

#include <string.h>

#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/outbox/delivery.h"
#include "daemon/tools/folders.h"
#include "outbox/channel.h"

#define MOST_FILES 20
#define LARGEST_TOGETHER (200 * MIB)

static bool
is_kept(const Call *call, const WorkFile *file)
{
	g_autofree char *work = workdir_root(call->desk->path);
	g_autofree char *kept = g_build_filename(work, WORK_KEPT, NULL);
	return !file->private && path_within(file->real, kept);
}

static GBytes *
read_own(const Call *call, const char *given, size_t room, GError **err)
{
	g_autoptr(WorkFile) file = folders_locate(call, given, NULL);
	if (!file || !(file->own || is_kept(call, file))) {
		fail(err, EX_NOPERM, "%s is not in your folder; copy it there first",
		    given);
		return NULL;
	}
	g_autoptr(GBytes) bytes = work_file_read(file, room, err);
	const Secrets *secrets = call->desk->secrets;
	const char *secret =
	    secrets_find_in(secrets, bytes) ?: secrets_find(secrets, given);
	if (bytes && secret)
		fail(err, EX_NOPERM, "%s holds the secret %s", given, secret);
	return secret ? NULL : g_steal_pointer(&bytes);
}

/* A name goes into headers and lists, so it must be one plain line. */
static bool
add_path(json_t *paths, const char *folder, const char *given, GError **err)
{
	g_autofree char *name = g_path_get_basename(given), *line = text_line(name, 255);
	g_autofree char *path =
	    g_strconcat(folder, *name == '.' ? "/_" : "/", name, NULL);
	if (!g_str_equal(name, line) || strlen(name) > 200)
		return fail(err, EX_DATAERR, "give %s a shorter or plainer name", line);
	if (strings_have(paths, path))
		return fail(err, EX_DATAERR, "two of the files are called %s", name);
	strings_add(paths, path);
	return true;
}

json_t *
send_files_copy(const Call *call, json_t *sizes, GError **err)
{
	const json_t *names = json_object_get(call->args, "files");
	if (json_array_size(names) > MOST_FILES) {
		fail(err, EX_DATAERR, "a message has at most %d files", MOST_FILES);
		return NULL;
	}
	g_autofree char *id = id_new(desk_now(call->desk));
	g_autofree char *folder = g_build_filename(MESSAGE_FILES_DIR, id, NULL);
	g_autoptr(json_t) paths = json_array();
	g_autoptr(GPtrArray) contents =
	    g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	for (size_t i = 0, room = LARGEST_TOGETHER; i < json_array_size(names); i++) {
		const char *given = json_string_value(json_array_get(names, i));
		GBytes *bytes = read_own(call, given, room, err);
		g_ptr_array_add(contents, bytes);
		if (!bytes || !add_path(paths, folder, given, err))
			return NULL;
		room -= g_bytes_get_size(bytes);
		json_array_append_new(
		    sizes, json_integer((json_int_t)g_bytes_get_size(bytes)));
	}
	for (guint i = 0; i < contents->len; i++)
		store_create(call->desk->store,
		    json_string_value(json_array_get(paths, i)), contents->pdata[i]);
	return g_steal_pointer(&paths);
}

char *
send_files_remarks(Desk *desk, const Message *message, const json_t *sizes)
{
	GString *out = g_string_new(NULL);
	g_autoptr(json_t) targets = json_array_size(sizes)
	    ? delivery_targets(desk, message, message->kind == MESSAGE_REPLY)
	    : NULL;
	for (size_t t = 0; t < json_array_size(targets); t++) {
		const char *channel = json_string_value(json_array_get(targets, t));
		for (size_t i = 0, used = 0; i < json_array_size(sizes); i++) {
			g_autofree char *obstacle = channel_file_obstacle(desk->config,
			    channel, json_integer_value(json_array_get(sizes, i)), &used);
			if (obstacle)
				g_string_append_printf(out,
				    "\n%s is not attached on %s: %s. The owner is told where it is.",
				    message_file_name(json_string_value(
				        json_array_get(message->files, i))),
				    channel, obstacle);
		}
	}
	return g_string_free(out, FALSE);
}
