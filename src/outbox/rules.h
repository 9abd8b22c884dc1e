/*
 * rules.h - the config's outbox: section: where a message goes, and when.
 *
 * All but rules_check() take a config that has passed it.
 */
#pragma once

#include "base/config.h"
#include "base/message.h"

bool rules_check(Config *config, GError **err);

/* The names of its channels, in an array that is the caller's. */
json_t *rules_route(const Config *config, const Message *message);

/* When the quiet hours that hold now end; 0 outside them. */
Time rules_quiet_until(const Config *config, Time now);

/* When the digest is due for what has waited since then. */
Time rules_next_digest(const Config *config, Time since);

/* Until when a topic that is raised now counts as raised. */
Time rules_topic_until(const Config *config, Time now);

/* Updates in a day. */
gint64 rules_cap(const Config *config);

/* How long a channel that fails is tried. */
GTimeSpan rules_give_up(const Config *config);
