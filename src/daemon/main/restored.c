/*
 * restored.c - the first thing that a desk does when it comes out of a backup.
 *
 * The desk that it was copied from went on, and we cannot know how far. So nothing
 * runs until the owner says so, no approval from before counts, and a call that was
 * under way is never simply made again.
 */
#include "daemon/approvals/internal.h"
#include "daemon/main/control.h"
#include "daemon/outbox/send.h"
#include "state/intent_row.h"

/* Closes the old request first, or the new one would be merged into it. */
static void
ask_again(Desk *desk, const Request *request)
{
	g_autofree char *change = g_strdup_printf(
	    "This replaces request %s, since the desk was restored from a backup.\n"
	    "If you approved that one, its call may have been made already.\n",
	    request->id);
	Request draft = *request;
	draft.stage = STAGE_OPEN;
	draft.change = change;
	draft.edit = NULL;
	requests_close(desk, request,
	    (RequestEnd){ .decision = "reissued",
	        .remark = "The desk was restored from a backup, and asks again." },
	    NULL);
	g_free(requests_issue(desk, &draft, NULL));
}

void
control_restored(Desk *desk, const json_t *order)
{
	control_pause(desk, order);
	messages_notice(desk, NULL, NULL,
	    "This desk was restored from a backup, and is paused. Events and timers that were "
	    "handled after the backup may be handled again. See 'nightdesk status', then "
	    "'nightdesk resume'.");
	intent_row_doubt_all(desk->store);

	g_autoptr(GPtrArray) rows = table_rows(desk->table, "request/", 0);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(Request) request =
		    request_load(desk->table, ((const Row *)rows->pdata[i])->name);
		if (request->kind == REQUEST_CALL && request->stage != STAGE_STARTED)
			ask_again(desk, request);
	}
}
