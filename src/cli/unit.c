#include "cli/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* One word of ExecStart=, whatever is in it. Variables are expanded in arguments only. */
static char *
quote(const char *word, bool argument)
{
	g_autofree char *escaped = g_strescape(word, NULL);
	GString *out = g_string_new(escaped);
	g_string_replace(out, "%", "%%", 0);
	if (argument)
		g_string_replace(out, "$", "$$", 0);
	return g_string_free(g_string_append_c(g_string_prepend_c(out, '"'), '"'), FALSE);
}

static char *
unit_name(const char *desk)
{
	g_autofree char *usual = g_build_filename(g_get_home_dir(), "desk", NULL);
	if (g_str_equal(desk, usual))
		return g_strdup("nightdesk");
	g_autofree char *name = g_strcanon(
	    g_path_get_basename(desk), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
	g_autofree char *digest = text_digest(desk, strlen(desk));
	return g_strdup_printf("nightdesk-%.40s-%.4s", name, digest);
}

bool
unit_install(const Cli *cli, GError **err)
{
	g_autofree char *source =
	    file_beside_program("share/skel/systemd/nightdesk.service");
	g_autofree char *template = file_read_text(AT_FDCWD, source, MIB, err);
	if (!template)
		return false;
	g_autofree char *path = file_beside_program("nightdesk");
	g_autofree char *program = quote(path, false), *desk = quote(cli->path, true);
	g_autofree char *command = g_strconcat(program, " -d ", desk, NULL);
	g_autoptr(GString) unit = g_string_new(strstr(template, "[Unit]"));
	g_string_replace(unit, "@PROGRAM@", command, 1);

	g_autofree char *name = unit_name(cli->path);
	g_autofree char *dir =
	    g_build_filename(g_get_user_config_dir(), "systemd/user", NULL);
	g_autofree char *file = g_strdup_printf("%s/%s.service", dir, name);
	if (file_exists(AT_FDCWD, file))
		printf("There is already %s.\n", file);
	else if (file_make_dirs(AT_FDCWD, dir, err) &&
	    file_deliver(AT_FDCWD, dir, file, unit->str, unit->len, err))
		printf("Wrote %s.\n", file);
	else
		return false;
	g_autofree char *user = cli_quote(g_get_user_name());
	printf("Start it, now and at each boot:\n"
	       "  systemctl --user enable --now %s && loginctl enable-linger %s\n",
	    name, user);
	return true;
}
