#include "base/mount.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

/* The GlusterFS client's translators that matter, and the setting that makes each safe.
 */
static const struct {
	const char *translator;
	const char *option; /* NULL if the translator must not be there at all */
	const char *good;   /* its values */
	bool optional;
	const char *remedy;
} rules[] = {
	{ "client", "strict-locks", "on yes true enable 1", false,
	    "client.strict-locks on" },
	{ "replicate", "quorum-type", "auto", true, "cluster.quorum-type auto" },
	{ .translator = "md-cache", .remedy = "performance.stat-prefetch off" },
	{ .translator = "quick-read", .remedy = "performance.quick-read off" },
	{ .translator = "io-cache", .remedy = "performance.io-cache off" },
	{ .translator = "nl-cache", .remedy = "performance.nl-cache off" },
};

bool
mount_is_fuse(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) < 0 || system.f_type == FUSE_SUPER_MAGIC;
}

/* Whether fd's FUSE mount is known to be another kind, such as gocryptfs. */
static bool
is_other_than_gluster(int fd)
{
	struct stat status;
	g_autofree char *mounts = NULL;
	if (fstat(fd, &status) < 0 ||
	    !g_file_get_contents("/proc/self/mountinfo", &mounts, NULL, NULL))
		return false;
	g_autofree char *device =
	    g_strdup_printf(" %u:%u /", major(status.st_dev), minor(status.st_dev));
	const char *line = strstr(mounts, device);
	const char *type = line ? strstr(line, " - ") : NULL;
	return type && !g_str_has_prefix(type, " - fuse.glusterfs ");
}

/* A mount that cannot be identified counts as shared, which is the safe side. */
bool
mount_is_shared(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) < 0 || system.f_type == NFS_SUPER_MAGIC ||
	    system.f_type == CEPH_SUPER_MAGIC ||
	    (system.f_type == FUSE_SUPER_MAGIC && !is_other_than_gluster(fd));
}

/* A GlusterFS client describes itself in .meta, at the top of its mount. */
static int
open_meta(const char *path)
{
	autoclose int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || !mount_is_shared(dir) || g_str_equal(path, "/"))
		return -1;
	g_autofree char *parent = g_path_get_dirname(path);
	int meta = open_meta(parent);
	return meta >= 0 ? meta : openat(dir, ".meta", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool
follows_rule(int graph, const char *translator, size_t rule)
{
	g_autofree char *pattern =
	    g_strdup_printf("-%s(-[0-9]+)?$", rules[rule].translator);
	if (!g_regex_match_simple(pattern, translator, 0, 0))
		return true;
	if (!rules[rule].option)
		return false;
	g_autofree char *path =
	    g_build_filename(translator, "options", rules[rule].option, NULL);
	g_autofree char *text = file_read_text(graph, path, 64 * KIB, NULL);
	if (!text)
		return rules[rule].optional;
	return text_is_among(g_strstrip(text), rules[rule].good);
}

static void
check_translators(int meta, GString *remedies)
{
	autoclose int graph = openat(meta, "graphs/active", O_PATH | O_CLOEXEC);
	g_autoptr(GPtrArray) translators = file_list(graph, ".");
	for (size_t rule = 0; rule < G_N_ELEMENTS(rules); rule++) {
		bool kept = true;
		for (guint i = 0; kept && i < translators->len; i++)
			kept = follows_rule(graph, translators->pdata[i], rule);
		if (!kept)
			g_string_append_printf(remedies, "set %s, ", rules[rule].remedy);
	}
}

bool
mount_check(const char *path, GError **err)
{
	g_autofree char *real = realpath(path, NULL);
	autoclose int meta = real ? open_meta(real) : -1;
	if (meta < 0)
		return true;
	g_autofree char *command = file_read_text(meta, "cmdline", 64 * KIB, err);
	if (!command)
		return false;

	g_autoptr(GString) remedies = g_string_new(NULL);
	check_translators(meta, remedies);
	return (!remedies->len && strstr(command, " --attribute-timeout=0 ") &&
	           strstr(command, " --entry-timeout=0 ")) ||
	    fail(err, EX_CONFIG,
	        "%s is on a GlusterFS mount that can lose work; %smount it anew with "
	        "-o attribute-timeout=0,entry-timeout=0",
	        path, remedies->str);
}
