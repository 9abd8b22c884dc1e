/*
 * post.h - put the owner's words in the inbox, and wait for the answer.
 */
#pragma once

#include "cli/cli.h"

/*
 * fields are an event's, with "text"; parts, as in parcel.h, may be NULL. On
 * success the event survives power loss.
 */
bool post_event(const Cli *cli, json_t *fields, const GPtrArray *parts, GError **err);

/* Why the thread will not soon answer the event of this id; or NULL. */
char *post_obstacle(
    const Cli *cli, const Table *table, const char *thread, const char *id);

/*
 * Posts it, with an id and a thread of our choosing if it has none, and prints
 * what the run that handles it tells the owner. Without a daemon, runs one for
 * that long. Fails if that run fails or is held up.
 */
bool post_and_wait(const Cli *cli, json_t *fields, const GPtrArray *parts, GError **err);
