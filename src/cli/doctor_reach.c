/* Nothing is sent: a channel is judged by its secrets, and by how its last tries went. */
#include <unistd.h>

#include "base/layout.h"
#include "cli/doctor.h"
#include "outbox/channel.h"
#include "outbox/lane.h"

static void
check_deliveries(Doctor *doctor)
{
	g_autoptr(json_t) targets = lane_targets(doctor->table);
	for (size_t i = 0; i < json_array_size(targets); i++) {
		const char *target = json_string_value(json_array_get(targets, i));
		g_autoptr(Lane) lane = lane_first(doctor->table, target);
		if (!lane || !lane->failures)
			continue;
		found_fault(doctor, EX_UNAVAILABLE, "%s is failing; tries so far: %d",
		    target, lane->failures);
		remedy(doctor,
		    "the daemon's stderr says why; once that is mended, 'nightdesk retry --all'");
	}
	explain_dead(doctor, OUTBOX_DIR);
}

void
check_channels(Doctor *doctor)
{
	json_t *channels = config_get(doctor->config, "channels"), *settings;
	const char *name;
	json_object_foreach(channels, name, settings) {
		g_autoptr(json_t) secrets = channel_secret_names(doctor->config, name);
		for (size_t i = 0; i < json_array_size(secrets); i++)
			needs_secret(
			    doctor, name, json_string_value(json_array_get(secrets, i)));
	}
	check_deliveries(doctor);
	if (found_nothing(doctor) && json_object_size(channels))
		found_well(doctor, "%zu, with their secrets; no delivery is failing",
		    json_object_size(channels));
	else if (found_nothing(doctor))
		found_well(doctor, "none; messages wait for 'nightdesk read'");
}

static void
check_maildir(Doctor *doctor, const char *name, const char *maildir)
{
	g_autofree char *path = sandbox_expand(doctor->cli->path, maildir);
	g_autofree char *arrivals = g_build_filename(path, "new", NULL);
	if (access(arrivals, R_OK | X_OK) == 0)
		return;
	found_fault(doctor, EX_CONFIG, "%s: cannot read %s", name, arrivals);
	remedy(doctor, "name a folder that has new/ and cur/; see nightdesk-mail(7)");
}

void
check_sources(Doctor *doctor)
{
	json_t *webhooks = config_get(doctor->config, "webhooks"),
	       *sources = config_get(doctor->config, "sources"), *settings;
	const char *name;
	json_object_foreach(webhooks, name, settings)
		needs_secret(doctor, name, field_str(settings, "secret"));
	json_object_foreach(sources, name, settings)
		if (field_str(settings, "maildir"))
			check_maildir(doctor, name, field_str(settings, "maildir"));
	size_t count = json_object_size(webhooks) + json_object_size(sources);
	if (count && found_nothing(doctor))
		found_well(doctor, "%zu, with all that they need", count);
}
