#include "outbox/rules.h"

#include "base/error.h"
#include "outbox/channel.h"

#define DEFAULT_CAP 20
#define DEFAULT_DIGEST (18 * G_TIME_SPAN_HOUR)

/* A topic is held for under a day, so a daily timer can raise it after a DST change. */
#define TOPIC_SPAN (22 * G_TIME_SPAN_HOUR)

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object", "additionalProperties": false,
	"properties": {
		"quiet": {"type": "string"},
		"cap": {"type": "integer", "minimum": 0},
		"digest": {"type": "array", "minItems": 1, "items": {"type": "string"}},
		"give_up": {"type": "string", "format": "x-duration"},
		"routes": {"type": "array", "items": {
			"type": "object", "additionalProperties": false, "required": ["to"],
			"properties": {
				"priority": {"type": "array", "items": {"enum": ["low", "normal", "high"]}},
				"kind": {"type": "array",
					"items": {"enum": ["reply", "update", "request", "notice"]}},
				"to": {"type": "array", "minItems": 1, "items": {"type": "string"}}}}}}});
/* clang-format on */

static json_t *
setting(const Config *config, const char *key)
{
	return json_object_get(config_get(config, "outbox"), key);
}

/* A time of day, as the span since midnight. */
static bool
parse_hour(const char *text, GTimeSpan *hour)
{
	g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
	g_autofree char *bare = g_strstrip(g_strdup(text));
	g_autofree char *dated =
	    g_strconcat("2000-01-01 ", g_str_equal(bare, "24:00") ? "0:00" : bare, NULL);
	Time time = 0;
	bool parsed = *bare && time_parse(dated, utc, &time, NULL);
	*hour = time % G_TIME_SPAN_DAY;
	return parsed;
}

static bool
parse_quiet(const char *text, GTimeSpan *from, GTimeSpan *to)
{
	g_auto(GStrv) ends = g_regex_split_simple("-|–| to ", text, G_REGEX_CASELESS, 0);
	return g_strv_length(ends) == 2 && parse_hour(ends[0], from) &&
	    parse_hour(ends[1], to) && *from != *to;
}

static bool
check_hours(const Config *config, GError **err)
{
	const char *quiet = json_string_value(setting(config, "quiet"));
	GTimeSpan from, to;
	if (quiet && !parse_quiet(quiet, &from, &to))
		return fail(err, EX_CONFIG,
		    "outbox.quiet: '%s' is not two times of day, such as 22:00-07:00",
		    quiet);
	const json_t *hours = setting(config, "digest");
	for (size_t i = 0; i < json_array_size(hours); i++) {
		const char *hour = json_string_value(json_array_get(hours, i));
		if (!parse_hour(hour, &from))
			return fail(err, EX_CONFIG,
			    "outbox.digest: '%s' is not a time of day, such as 18:00",
			    hour);
	}
	return true;
}

static bool
check_routes(const Config *config, GError **err)
{
	const json_t *routes = setting(config, "routes");
	for (size_t i = 0; i < json_array_size(routes); i++) {
		const json_t *to = json_object_get(json_array_get(routes, i), "to");
		for (size_t j = 0; j < json_array_size(to); j++) {
			const char *name = json_string_value(json_array_get(to, j));
			if (!g_str_equal(name, FILE_CHANNEL) &&
			    !channel_settings(config, name))
				return fail(err, EX_CONFIG,
				    "outbox.routes.%zu.to: no '%s' under channels:", i,
				    name);
		}
	}
	return true;
}

bool
rules_check(Config *config, GError **err)
{
	return yaml_check(config->yaml, "outbox", schema, err) &&
	    ((check_hours(config, err) && check_routes(config, err)) ||
	        yaml_blame(config->yaml, err));
}

static bool
allows(const json_t *route, const char *key, const char *value)
{
	const json_t *choices = json_object_get(route, key);
	return !choices || strings_have(choices, value);
}

json_t *
rules_route(const Config *config, const Message *message)
{
	if (json_array_size(message->to))
		return json_copy(message->to);
	const json_t *routes = setting(config, "routes");
	for (size_t i = 0; i < json_array_size(routes); i++) {
		const json_t *route = json_array_get(routes, i);
		if (allows(route, "kind", message_kind_name(message->kind)) &&
		    allows(route, "priority", priority_name(message->priority)))
			return json_copy(json_object_get(route, "to"));
	}

	json_t *names = json_array();
	const char *name;
	G_GNUC_UNUSED json_t *settings;
	json_object_foreach(config_get(config, "channels"), name, settings)
		strings_add(names, name);
	if (!json_array_size(names))
		strings_add(names, FILE_CHANNEL);
	return names;
}

/* A moment as the zone's clocks show it, counted as if that were UTC. */
static Time
wall_clock(GTimeZone *zone, Time time)
{
	return time + zone_offset(zone, time / G_TIME_SPAN_SECOND) * G_TIME_SPAN_SECOND;
}

/* The first moment after a time at which the zone's clocks have reached this hour. */
static Time
next_hour(GTimeZone *zone, Time after, GTimeSpan hour)
{
	Time wall = wall_clock(zone, after);
	Time wanted = wall - wall % G_TIME_SPAN_DAY + hour;
	if (wanted <= wall)
		wanted += G_TIME_SPAN_DAY;
	Time guess = after + (wanted - wall);
	/* Correct for a DST change on the way, unless it skips the hour itself. */
	Time corrected = guess + (wanted - wall_clock(zone, guess));
	return wall_clock(zone, corrected) == wanted ? corrected : guess;
}

Time
rules_quiet_until(const Config *config, Time now)
{
	const char *text = json_string_value(setting(config, "quiet"));
	GTimeSpan from, to;
	if (!text || !parse_quiet(text, &from, &to))
		return 0;
	GTimeSpan hour = wall_clock(config->zone, now) % G_TIME_SPAN_DAY;
	bool quiet = from < to ? hour >= from && hour < to : hour >= from || hour < to;
	return quiet ? next_hour(config->zone, now, to) : 0;
}

Time
rules_next_digest(const Config *config, Time since)
{
	const json_t *hours = setting(config, "digest");
	if (!hours)
		return next_hour(config->zone, since, DEFAULT_DIGEST);
	Time next = G_MAXINT64;
	for (size_t i = 0; i < json_array_size(hours); i++) {
		GTimeSpan hour;
		parse_hour(json_string_value(json_array_get(hours, i)), &hour);
		next = MIN(next, next_hour(config->zone, since, hour));
	}
	return next;
}

Time
rules_topic_until(const Config *config, Time now)
{
	return MAX(now + TOPIC_SPAN, next_hour(config->zone, now, 0));
}

gint64
rules_cap(const Config *config)
{
	if (setting(config, "cap"))
		return json_integer_value(setting(config, "cap"));
	/* Without channels there is no cap, since files interrupt nobody. */
	return json_object_size(config_get(config, "channels")) ? DEFAULT_CAP
	                                                        : G_MAXINT64;
}

GTimeSpan
rules_give_up(const Config *config)
{
	return duration_or(
	    json_string_value(setting(config, "give_up")), G_TIME_SPAN_DAY);
}
