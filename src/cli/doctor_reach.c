/* Nothing is sent: a channel is judged by its secrets, and by how its last tries went. */
#include <unistd.h>

#include "base/layout.h"
#include "cli/doctor.h"
#include "outbox/channel.h"
#include "outbox/lane.h"

static void
check_deliveries(Exam *exam)
{
	g_autoptr(json_t) targets = lane_targets(exam->table);
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		g_autoptr(Lane) lane = lane_first(exam->table, target);
		if (!lane || !lane->failures)
			continue;
		found_fault(exam, EX_UNAVAILABLE, "%s is failing; tries so far: %d",
		    target, lane->failures);
		remedy(exam,
		    "the daemon's stderr says why; once that is mended, 'nightdesk retry --all'");
	}
	explain_dead(exam, OUTBOX_DIR);
}

void
check_channels(Exam *exam)
{
	json_t *channels = config_get(exam->config, "channels"), *settings;
	const char *name;
	json_object_foreach(channels, name, settings) {
		g_autoptr(json_t) secrets = channel_secret_names(exam->config, name);
		for (size_t i = 0; i < json_array_size(secrets); i++)
			needs_secret(
			    exam, name, json_string_value(json_array_get(secrets, i)));
	}
	check_deliveries(exam);
	if (found_nothing(exam) && json_object_size(channels))
		found_well(exam, "%zu, with their secrets; no delivery is failing",
		    json_object_size(channels));
	else if (found_nothing(exam))
		found_well(exam, "none; messages wait for 'nightdesk read'");
}

static void
check_maildir(Exam *exam, const char *name, const char *maildir)
{
	g_autofree char *path = sandbox_expand(exam->cli->path, maildir);
	g_autofree char *arrivals = g_build_filename(path, "new", NULL);
	if (access(arrivals, R_OK | X_OK) == 0)
		return;
	found_fault(exam, EX_CONFIG, "%s: cannot read %s", name, arrivals);
	remedy(exam, "name a folder that has new/ and cur/; see nightdesk-mail(7)");
}

void
check_sources(Exam *exam)
{
	json_t *webhooks = config_get(exam->config, "webhooks"),
	       *sources = config_get(exam->config, "sources"), *settings;
	const char *name;
	json_object_foreach(webhooks, name, settings)
		needs_secret(exam, name, field_str(settings, "secret"));
	json_object_foreach(sources, name, settings)
		if (field_str(settings, "maildir"))
			check_maildir(exam, name, field_str(settings, "maildir"));
	size_t count = json_object_size(webhooks) + json_object_size(sources);
	if (count && found_nothing(exam))
		found_well(exam, "%zu, with all that they need", count);
}
