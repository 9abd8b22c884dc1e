#include "fleet/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/mount.h"

#define CLUSTER_DIR ".fleet"
#define WAITING CLUSTER_DIR "/waiting"
#define STRANDED CLUSTER_DIR "/stranded"
#define ALIVE ".alive"

struct Cluster {
	int dir, serving, alive;
	bool shared;
	char *mine;
	GPtrArray *nodes; /* as last listed */
};

static bool
lock(int fd, short type)
{
	return fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = type }) == 0;
}

static int
create(int dir, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	return file_open_beneath(dir, path, O_RDWR | O_CREAT);
}

static void
delete_entry(const Cluster *cluster, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	unlinkat(cluster->dir, path, 0);
}

static bool
move(const Cluster *cluster, const char *name, const char *from, const char *to)
{
	g_autofree char *old = g_build_filename(from, name, NULL),
	                *new = g_build_filename(to, name, NULL);
	return renameat(cluster->dir, old, cluster->dir, new) == 0;
}

/* A node's folder is hidden until it is locked, or others would take it for dead. */
static bool
enter(Cluster *cluster, GError **err)
{
	close_fdp(&cluster->serving);
	cluster->serving = create(cluster->dir, ".", SERVING_FILE);
	if (!lock(cluster->serving, F_RDLCK) || fchmod(cluster->serving, 0644) < 0)
		return fail_errno(err, "lock " SERVING_FILE);
	if (!cluster->shared)
		return true;

	g_autofree char *id = id_random(8);
	g_autofree char *draft = g_strconcat(CLUSTER_DIR "/.", id, NULL);
	g_free(cluster->mine);
	cluster->mine = g_strconcat(CLUSTER_DIR "/", g_get_host_name(), ".", id, NULL);
	if (!file_make_dirs(cluster->dir, WAITING, err) ||
	    !file_make_dirs(cluster->dir, STRANDED, err) ||
	    !file_make_dirs(cluster->dir, draft, err))
		return false;
	close_fdp(&cluster->alive);
	cluster->alive = create(cluster->dir, draft, ALIVE);
	return (lock(cluster->alive, F_WRLCK) &&
	           renameat(cluster->dir, draft, cluster->dir, cluster->mine) == 0) ||
	    fail_errno(err, "create %s", cluster->mine);
}

static void
remove_node(const Cluster *cluster, const char *node)
{
	g_autoptr(GPtrArray) desks = file_list(cluster->dir, node);
	for (guint i = 0; i < desks->len; i++)
		move(cluster, desks->pdata[i], node, STRANDED);
	delete_entry(cluster, node, ALIVE);
	unlinkat(cluster->dir, node, AT_REMOVEDIR);
}

Cluster *
cluster_join(int dir, GError **err)
{
	Cluster *cluster = g_new(Cluster, 1);
	*cluster =
	    (Cluster){ dir, -1, -1, mount_is_shared(dir), NULL, g_ptr_array_new() };
	if (enter(cluster, err))
		return cluster;
	cluster_leave(cluster);
	return NULL;
}

void
cluster_leave(Cluster *cluster)
{
	close_fdp(&cluster->serving);
	close_fdp(&cluster->alive);
	if (cluster->mine)
		remove_node(cluster, cluster->mine);
	g_ptr_array_unref(cluster->nodes);
	g_free(cluster->mine);
	g_free(cluster);
}

bool
cluster_is_shared(const Cluster *cluster)
{
	return cluster->shared;
}

void
cluster_post(Cluster *cluster, const char *desk)
{
	if (cluster->shared)
		close_fdp(&(int){ create(cluster->dir, WAITING, desk) });
}

bool
cluster_take(Cluster *cluster, const char *desk)
{
	if (!cluster->shared)
		return true;
	bool was_stranded = move(cluster, desk, STRANDED, cluster->mine);
	return move(cluster, desk, WAITING, cluster->mine) || was_stranded;
}

bool
cluster_keep(Cluster *cluster, const char *desk)
{
	autoclose int entry =
	    cluster->shared ? create(cluster->dir, cluster->mine, desk) : -1;
	return !cluster->shared || entry >= 0;
}

void
cluster_release(Cluster *cluster, const char *desk)
{
	if (cluster->shared)
		delete_entry(cluster, cluster->mine, desk);
}

GPtrArray *
cluster_list(Cluster *cluster, ClusterList list)
{
	return file_list(cluster->dir, list == CLUSTER_STRANDED ? STRANDED : WAITING);
}

static bool
is_dead_node(const Cluster *cluster, const char *node)
{
	if (g_strv_contains(
	        (const char *[]){ WAITING, STRANDED, cluster->mine, NULL }, node))
		return false;
	g_autofree char *path = g_build_filename(node, ALIVE, NULL);
	autoclose int alive = file_open_beneath(cluster->dir, path, O_RDONLY);
	return alive < 0 ? errno == ENOENT : lock(alive, F_RDLCK);
}

bool
cluster_review(Cluster *cluster)
{
	/* Join again if .alive has lost its lock: its descriptor then fails for good. */
	if (fdatasync(cluster->alive) < 0 || !file_exists(cluster->dir, cluster->mine))
		return enter(cluster, NULL);

	g_autoptr(GPtrArray) before = cluster->nodes;
	cluster->nodes = file_list(cluster->dir, CLUSTER_DIR);
	for (guint i = cluster->nodes->len; i-- > 0;) {
		g_autofree char *node =
		    g_build_filename(CLUSTER_DIR, cluster->nodes->pdata[i], NULL);
		if (is_dead_node(cluster, node)) {
			remove_node(cluster, node);
			g_ptr_array_remove_index(cluster->nodes, i);
		}
	}
	for (guint i = 0; i < before->len; i++)
		if (!g_ptr_array_find_with_equal_func(
		        cluster->nodes, before->pdata[i], g_str_equal, NULL))
			return true;
	return false;
}
