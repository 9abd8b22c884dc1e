/*
 * parts.h - everything that the daemon is made of.
 */
#pragma once

#include "daemon/desk/desk.h"

extern const Part clock_watch_part, health_part, home_part, history_part, calls_part,
    control_part, dispatch_part, documents_part, events_part, fetch_part, folders_part,
    jobs_part, private_files_part, projects_part, inbox_part, listener_part, live_part,
    mount_poll_part, idle_exit_part, mail_part, logins_part, mcp_part, mirror_part,
    models_part, authorize_part, prompts_part, context_part, requests_part,
    retention_part, scheduler_part, search_part, config_part, budget_part, intake_part,
    chats_part, timers_part, upgrade_part;

/* In the order in which they start, ending in NULL. */
extern const Part *const parts[];

/* Whether every part accepts config. */
bool parts_check(Config *config, GError **err);
