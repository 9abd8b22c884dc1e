#include "daemon/main/parts.h"

/* clang-format off */
const Part *const parts[] = {
	/* Before any watched folder is read. */
	&idle_exit_part, &mount_poll_part, &clock_watch_part,
	/* What all the others use. */
	&config_part, &history_part, &context_part, &documents_part, &search_part, &dispatch_part,
	/* The agent. */
	&live_part,
	&folders_part, &private_files_part, &projects_part,
	&budget_part, &models_part, &mcp_part, &fetch_part, &calls_part, &authorize_part,
	&prompts_part, &events_part, &scheduler_part, &jobs_part, &logins_part, &requests_part,
	/* Once the parts whose rows it changes are there. */
	&upgrade_part,
	/* What wakes it. */
	&mail_part, &inbox_part, &timers_part, &listener_part, &intake_part, &chats_part,
	&retention_part, &mirror_part,
	/* Last, since a copy is paused and its requests issued anew. */
	&health_part, &home_part, &control_part,
	NULL,
};
/* clang-format on */

bool
parts_check(Config *config, GError **err)
{
	for (const Part *const *part = parts; *part; part++)
		if ((*part)->check && !(*part)->check(config, err))
			return false;
	return true;
}
