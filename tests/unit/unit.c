#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

void
assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("'%s' is not in: %s", part, text ? text : "NULL");
}

json_t *
given_json(const char *text)
{
	g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
	json_t *value = json_from_text(quoted, strlen(quoted), NULL);
	if (!value)
		fail_msg("not JSON: %s", quoted);
	return value;
}

Scratch *
scratch_new(void)
{
	Scratch *scratch = g_new(Scratch, 1);
	scratch->path = g_dir_make_tmp("nightdesk-XXXXXX", NULL);
	assert_non_null(scratch->path);
	scratch->fd = open(scratch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return scratch;
}

static int
remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
    G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk)
{
	return remove(path);
}

void
scratch_free(Scratch *scratch)
{
	close(scratch->fd);
	nftw(scratch->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_free(scratch->path);
	g_free(scratch);
}

void
given_file(const Scratch *scratch, const char *path, const char *text)
{
	g_autofree char *parent = g_path_get_dirname(path);
	assert_true(file_make_dirs(scratch->fd, parent, NULL));
	autoclose int fd = openat(scratch->fd, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_true(file_write_all(fd, text, strlen(text)));
}

void
assert_file(const Scratch *scratch, const char *path, const char *text)
{
	g_autoptr(GBytes) bytes = file_read(scratch->fd, path, 16 * MIB, NULL);
	assert_string_equal(bytes ? g_bytes_get_data(bytes, NULL) : "(no file)",
	    text ? text : "(no file)");
}
