#include "daemon/web/page_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/id.h"
#include "base/kept.h"
#include "base/layout.h"
#include "base/media.h"
#include "daemon/sources/intake.h"

static bool
is_of_a_message(const char *path)
{
	g_autofree char *whole = g_canonicalize_filename(path, "/");
	return g_str_equal(whole + 1, path) &&
	    (path_within(path, MESSAGE_FILES_DIR) || path_within(path, KEPT_DIR) ||
	        path_within(path, PRIVATE_KEPT_DIR));
}

Answer
page_files_download(const Desk *desk, const char *path)
{
	autoclose int fd = is_of_a_message(path)
	    ? file_open_beneath(desk->root, path, O_RDONLY | O_NONBLOCK)
	    : -1;
	struct stat status;
	char head[16];
	ssize_t got = pread(fd, head, sizeof head, 0);
	if (got < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return answer_text(
		    404, "there is no such file; it may be past its retention");

	const char *type = media_type(head, got) ?: "";
	bool picture = g_str_has_prefix(type, "image/");
	g_autofree char *name = g_uri_escape_string(path_within(path, MESSAGE_FILES_DIR)
	        ? message_file_name(path)
	        : kept_own_name(path),
	    NULL, FALSE);
	g_autofree char *disposition = g_strconcat(
	    picture ? "inline" : "attachment", "; filename*=UTF-8''", name, NULL);
	Answer answer = answer_file(
	    picture ? type : "application/octet-stream", g_steal_fd(&fd), status.st_size);
	return answer_with(answer_with(answer, "Content-Disposition", disposition),
	    "Content-Security-Policy", "default-src 'none'; sandbox");
}

json_t *
page_files_store(Desk *desk, const Incoming *incoming)
{
	json_t *files = json_array();
	for (guint i = 0; incoming->parts && i < incoming->parts->len; i++) {
		const FormPart *part = incoming->parts->pdata[i];
		/* A browser sends a field in which no file was chosen with an empty name.
		 */
		if (!part->filename || !*part->filename)
			continue;
		g_autofree char *id = id_new(desk_now(desk));
		g_autofree char *path = g_build_filename(UPLOADS_DIR, id, NULL);
		g_autoptr(GBytes) bytes = g_bytes_new(part->bytes->str, part->bytes->len);
		store_create(desk->store, path, bytes);
		json_array_append_new(files,
		    json_pack("{ss ss ss sb sb}", "path", path, "name", part->filename,
		        "type", part->type, "voice", g_str_equal(part->name, "voice"),
		        "audio", g_str_has_prefix(part->type, "audio/")));
	}
	return files;
}
