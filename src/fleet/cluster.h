/*
 * cluster.h - how the supervisors of one folder share its desks.
 *
 *	.serving              each holds a read lock on it, which commands look for
 *	.fleet/waiting/DESK   it wants a worker; whoever has room renames it to
 *	.fleet/NODE/DESK      that node looks after it until it sleeps
 *	.fleet/NODE/.alive    locked by that node; once it is not, its desks go to
 *	.fleet/stranded/DESK  which is like waiting/, but comes first
 *
 * All of this is hints, so that nobody need scan every desk. What keeps two workers
 * from one desk is the desk's own lease. On a local disk there is only .serving.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct Cluster Cluster;

typedef enum {
	CLUSTER_WAITING,
	CLUSTER_STRANDED,
} ClusterList;

/* dir must stay open. */
Cluster *cluster_join(int dir, GError **err);

/* What this node has taken goes back to the others. */
void cluster_leave(Cluster *cluster);

bool cluster_is_shared(const Cluster *cluster);

void cluster_post(Cluster *cluster, const char *desk);

/* False if another node was quicker. */
bool cluster_take(Cluster *cluster, const char *desk);

/* Takes a desk that was never posted. */
bool cluster_keep(Cluster *cluster, const char *desk);

void cluster_release(Cluster *cluster, const char *desk);

GPtrArray *cluster_list(Cluster *cluster, ClusterList list);

/*
 * Clears away the nodes that have died, and joins again if this one was taken for dead.
 * True in either case, and if a node has left: what it knew must be learnt anew.
 */
bool cluster_review(Cluster *cluster);
