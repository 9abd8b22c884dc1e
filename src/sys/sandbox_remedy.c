#include "sys/sandbox_remedy.h"

#include "base/file.h"

static bool
says(const char *complaint, const char *pattern)
{
	return g_regex_match_simple(pattern, complaint, G_REGEX_MULTILINE, 0);
}

char *
sandbox_remedy(const char *complaint)
{
	if (says(complaint, "^bwrap: Unknown option"))
		return g_strdup("install bubblewrap 0.8 or later");
	if (!says(complaint, "^bwrap: .*([ug]id map|namespace|RTM_NEW|setgroups)"))
		return NULL;
	g_autofree char *script = file_beside_program("share/skel/apparmor/profile");
	return g_strdup_printf(
	    "allow bubblewrap user namespaces: where AppArmor denies them, "
	    "as on Ubuntu, run 'sudo %s install'",
	    script);
}
