/*
 * mirror.h - what the mirror part shares with `nightdesk doctor`.
 */
#pragma once

#include "base/config.h"
#include "store/table.h"
#include "sys/spawn.h"

/* A remote's name, a URL or a path; NULL if the desk has no mirror. */
const char *mirror_place(const Config *config);

/* {to, commit}, if the mirror has not been given the branch's last commit; else NULL. */
json_t *mirror_owed(const char *desk, const Table *table, const char *to);

/* Why a push failed, on one line; NULL if it did not. */
char *mirror_explain(const SpawnResult *result);

/* Starts git, with the owner's own keys. If dry, it only finds out whether it could. */
Child *mirror_push(
    const char *desk, const json_t *owed, bool dry, SpawnDone *done, void *data);
