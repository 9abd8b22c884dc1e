/*
 * mount.h - file systems that other machines write too.
 *
 * There inotify and file leases know only this machine, a mapped file can vanish,
 * and a lock is lost with the connection.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Whether fd lies on GlusterFS, NFS or CephFS. */
bool mount_is_shared(int fd);

bool mount_is_fuse(int fd);

/*
 * Fails, with the remedy, if path is on a GlusterFS mount that could give a new
 * holder of the lease a stale log, or let the old one write it.
 */
bool mount_check(const char *path, GError **err);
