#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "approvals/form.h"
#include "cli/decide.h"

char *
decide_run_on(const char *const *argv, const char *text, const char *suffix, GError **err)
{
	g_autofree char *path =
	    g_build_filename(g_get_tmp_dir(), "nightdesk-XXXXXX.md", NULL);
	autoclose int fd = g_mkstemp(path);
	if (fd < 0) {
		fail_errno(err, "create a file in %s", g_get_tmp_dir());
		return NULL;
	}
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_addv(builder, (const char **)argv);
	g_strv_builder_add(builder, path);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	g_autofree char *output = g_strconcat(path, suffix, NULL);

	g_autoptr(GError) problem = NULL;
	int status = 0;
	char *result = NULL;
	if (!file_write_all(fd, text, strlen(text)))
		fail_errno(err, "write %s", path);
	else if (!g_spawn_sync(NULL, command, NULL,
	             G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, NULL,
	             NULL, &status, &problem) ||
	    !g_spawn_check_wait_status(status, &problem))
		fail(err, EX_UNAVAILABLE, "%s", problem->message);
	else
		result = file_read_text(AT_FDCWD, output, FORM_LIMIT, err);
	unlink(output);
	unlink(path);
	return result;
}

char *
decide_edit(const char *text, GError **err)
{
	const char *editor = g_getenv("VISUAL") ? g_getenv("VISUAL") : g_getenv("EDITOR");
	if (!editor && !isatty(STDIN_FILENO)) {
		fail(err, EX_USAGE, "--edit needs a terminal, or a command in $EDITOR");
		return NULL;
	}
	g_autofree char *script = g_strconcat(editor ? editor : "vi", " \"$1\"", NULL);
	char *edited = decide_run_on(
	    (const char *[]){ "sh", "-c", script, "sh", NULL }, text, "", err);
	g_prefix_error(err, "nothing was approved, for the editor failed: ");
	return edited;
}
