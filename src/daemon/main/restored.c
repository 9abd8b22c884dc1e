#include "daemon/main/restored.h"

#include "daemon/approvals/internal.h"
#include "daemon/main/control.h"
#include "daemon/outbox/send.h"
#include "state/intent_row.h"

/* Closes the old request first, or the new one would be merged into it. */
static void
ask_again(Desk *desk, const Request *request, const char *what)
{
	g_autofree char *change = g_strdup_printf(
	    "This replaces request %s, since the desk %s.\n"
	    "If you approved that one, its call may have been made already.\n",
	    request->id, what);
	g_autofree char *remark = g_strdup_printf("The desk %s, and asks again.", what);
	Request draft = *request;
	draft.stage = STAGE_OPEN;
	draft.change = change;
	draft.edit = NULL;
	requests_close(desk, request,
	    (RequestEnd){ .decision = "reissued", .remark = remark }, NULL);
	g_free(requests_issue(desk, &draft, NULL));
}

void
restored_begin(Desk *desk, const char *what)
{
	control_pause(desk, NULL);
	messages_notice(desk, NULL, NULL,
	    "This desk %s, and is paused. Events and timers that the original has handled "
	    "since may be handled again. Make sure that it no longer runs; see "
	    "'nightdesk status', then 'nightdesk resume'.",
	    what);
	intent_row_doubt_all(desk->store);

	g_autoptr(GPtrArray) rows = table_rows(desk->table, "request/", 0);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(Request) request =
		    request_load(desk->table, ((const Row *)rows->pdata[i])->name);
		if (request->kind == REQUEST_CALL && request->stage != STAGE_STARTED)
			ask_again(desk, request, what);
	}
}

void
control_restored(Desk *desk, G_GNUC_UNUSED const json_t *order)
{
	restored_begin(desk, "was restored from a backup");
}
