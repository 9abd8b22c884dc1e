/*
 * schedule_watch.c - the URLs that a timer is to watch, each gated as a fetch of it.
 */
#include "base/text.h"
#include "daemon/builtins/schedule.h"
#include "daemon/tools/authorize.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/urls.h"
#include "state/timer_text.h"
#include "web/sites.h"

bool
schedule_gives_watch(const Call *call)
{
	g_autofree char *all = strings_join(json_object_get(call->args, "watch"), "");
	return !text_is_blank(all);
}

static bool
gate_url(TimerChange *change, const Call *call, const char *url, GError **err)
{
	g_autoptr(json_t) args = json_pack("{ss}", "url", url),
	                  no_files = json_pack("{s{}}", "files");
	Call fetch = *call;
	fetch.tool = (char *)FETCH_TOOL;
	fetch.args = args;
	g_autoptr(Site) site = site_of_url(url, err);
	if (!site || !calls_check(&fetch, err))
		return false;

	GateVerdict verdict = authorize_judge(&fetch, no_files);
	if (verdict.action == ACTION_DENY)
		return fail(err, EX_NOPERM, "the owner's policy denies fetching %s", url);
	/* Neither a rate nor a reviewer could hold a watch to account at each slot. */
	if (verdict.action != ACTION_ALLOW || verdict.rated)
		change->watch_concern = verdict.reason
		    ?: "it would fetch a URL again and again, which your policy for fetch limits";
	change->needs_two |= verdict.action == ACTION_TWO;
	change->confined |=
	    !call->approval && !verdict.standing && urls_concern(call, url) != NULL;
	return true;
}

bool
timer_change_plan_watch(TimerChange *change, const Call *call, GError **err)
{
	if (!schedule_gives_watch(call)) {
		g_autoptr(json_t) old = change->old
		    ? timer_text_unseal(call->desk->table, change->old->fields)
		    : NULL;
		change->watch = json_incref(json_object_get(old, "watch"));
		change->confined = field_bool(old, "confined");
		change->watch_private =
		    change->watch && timer_is_stub(change->old->fields);
		return true;
	}
	change->watch_private = call->private;
	change->watch = timer_read_watch(json_object_get(call->args, "watch"), err);
	for (size_t i = 0; i < json_array_size(change->watch); i++)
		if (!gate_url(change, call,
		        json_string_value(json_array_get(change->watch, i)), err)) {
			g_prefix_error(err, "watch: ");
			return false;
		}
	return change->watch != NULL;
}
