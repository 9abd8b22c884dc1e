#include "fleet/roster.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "fleet/fleet.h"
#include "state/sleep_file.h"
#include "store/store.h"
#include "web/payload.h"

/* An owner can write any number as the due time, and not all can be printed. */
#define FARTHEST (36500 * G_TIME_SPAN_DAY)

static const char *
state_of(int root, const SleepFile *sleep_file, Time now)
{
	if (store_is_leased(root))
		return desk_state_names[DESK_STATE_WORKING];
	if (!sleep_file->asleep && file_exists(root, LOG_FILE))
		return desk_state_names[DESK_STATE_FAILING];
	return desk_state_names[sleep_file_is_due(sleep_file, root, now)
	        ? DESK_STATE_WAITING
	        : DESK_STATE_ASLEEP];
}

static json_t *
describe(int root, const char *name, Time now)
{
	g_auto(SleepFile) sleep_file = sleep_file_read(root);
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	bool dated =
	    sleep_file.asleep && sleep_file.due > 0 && sleep_file.due < now + FARTHEST;
	g_autofree char *due = dated ? time_format(sleep_file.due, NULL) : NULL;
	json_t *problems = json_object_get(sleep_file.figures, "problems");
	return json_pack("{ss ss ss? sI sI sf so}", "name", valid, "state",
	    state_of(root, &sleep_file, now), "due", due, "backlog",
	    (json_int_t)field_int(sleep_file.figures, "backlog"), "requests",
	    (json_int_t)field_int(sleep_file.figures, "requests"), "usd",
	    json_number_value(payload_follow(sleep_file.figures, "count.usd")),
	    "problems", json_is_array(problems) ? json_incref(problems) : json_array());
}

json_t *
roster_read(const char *path, Time now, GError **err)
{
	autoclose int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0) {
		fail_errno(err, "open %s", path);
		return NULL;
	}
	g_autoptr(GPtrArray) names = file_list(dir, ".");
	json_t *desks = json_array();
	for (guint i = 0; i < names->len; i++) {
		autoclose int root = fleet_open_desk(dir, names->pdata[i]);
		if (root >= 0 && file_exists(root, FORMAT_FILE))
			json_array_append_new(
			    desks, describe(root, names->pdata[i], now));
	}
	return desks;
}
