#include "extract/calendar.h"

#include <string.h>

#include <libical/ical.h>

#include "base/text.h"

#define MAX_LINE 2000

static const struct {
	icalproperty_kind kind;
	const char *label;
} details[] = {
	{ ICAL_DTSTART_PROPERTY, "Starts" },
	{ ICAL_DTEND_PROPERTY, "Ends" },
	{ ICAL_DURATION_PROPERTY, "Lasts" },
	{ ICAL_DUE_PROPERTY, "Due" },
	{ ICAL_COMPLETED_PROPERTY, "Completed" },
	{ ICAL_RRULE_PROPERTY, "Repeats" },
	{ ICAL_RDATE_PROPERTY, "Also on" },
	{ ICAL_EXDATE_PROPERTY, "Not on" },
	{ ICAL_RECURRENCEID_PROPERTY, "In place of" },
	{ ICAL_LOCATION_PROPERTY, "Place" },
	{ ICAL_STATUS_PROPERTY, "Status" },
	{ ICAL_ORGANIZER_PROPERTY, "Organizer" },
	{ ICAL_ATTENDEE_PROPERTY, "Attendee" },
	{ ICAL_CATEGORIES_PROPERTY, "Tag" },
	{ ICAL_URL_PROPERTY, "Link" },
	{ ICAL_COMMENT_PROPERTY, "Comment" },
	{ ICAL_XLICERROR_PROPERTY, "Not understood" },
};

/* A zone that the calendar defines, as Outlook's do, or else one of the system's. */
static icaltimezone *
find_zone(icalcomponent *item, const char *name)
{
	return icalcomponent_get_timezone(icalcomponent_get_parent(item), name)
	    ?: icaltimezone_get_builtin_timezone(name);
}

static void
append_time(GString *out, struct icaltimetype time)
{
	g_string_append_printf(out, "%04d-%02d-%02d", time.year, time.month, time.day);
	if (!time.is_date)
		g_string_append_printf(out, " %02d:%02d", time.hour, time.minute);
}

/* As it is written, and in UTC too: a zone's name may mean nothing to the reader. */
static void
append_moment(
    GString *out, icalcomponent *item, icalproperty *property, struct icaltimetype time)
{
	/* An event of whole days ends as the next begins; people name the last. */
	if (time.is_date && icalproperty_isa(property) == ICAL_DTEND_PROPERTY)
		icaltime_adjust(&time, -1, 0, 0, 0);
	append_time(out, time);
	const char *name = icalproperty_get_parameter_as_string(property, "TZID");
	if (time.is_date || icaltime_is_utc(time) || !name) {
		g_string_append(out,
		    time.is_date                ? " (all day)"
		        : icaltime_is_utc(time) ? " UTC"
		                                : " (local time)");
		return;
	}
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(name), "\"", ' '));
	g_string_append_printf(out, " %s", bare);
	time.zone = find_zone(item, bare);
	if (!time.zone)
		return;
	append_time(g_string_append(out, " ("),
	    icaltime_convert_to_zone(time, icaltimezone_get_utc_timezone()));
	g_string_append(out, " UTC)");
}

static void
append_person(GString *out, icalproperty *property, const char *address)
{
	icalparameter *name =
	    icalproperty_get_first_parameter(property, ICAL_CN_PARAMETER);
	const char *answer = icalproperty_get_parameter_as_string(property, "PARTSTAT");
	address += g_ascii_strncasecmp(address, "mailto:", 7) == 0 ? 7 : 0;
	if (name && icalparameter_get_cn(name))
		g_string_append_printf(out, "%s ", icalparameter_get_cn(name));
	g_string_append_printf(
	    out, "<%s>%s%s", address, answer ? ", " : "", answer ?: "");
}

static void
append_value(GString *out, icalcomponent *item, icalproperty *property)
{
	icalvalue *value = icalproperty_get_value(property);
	switch (icalvalue_isa(value)) {
	case ICAL_DATE_VALUE:
	case ICAL_DATETIME_VALUE:
		append_moment(out, item, property, icalvalue_get_datetime(value));
		break;
	case ICAL_TEXT_VALUE:
		g_string_append(out, icalvalue_get_text(value) ?: "");
		break;
	case ICAL_CALADDRESS_VALUE:
		append_person(out, property, icalvalue_get_caladdress(value) ?: "");
		break;
	case ICAL_NO_VALUE:
		break;
	default:
		g_string_append(out, icalvalue_as_ical_string(value) ?: "");
	}
}

static void
append_item(GString *out, icalcomponent *item)
{
	g_autofree char *title =
	    text_line(icalcomponent_get_summary(item) ?: "(no title)", MAX_LINE);
	g_string_append_printf(out, "## %s%s\n",
	    icalcomponent_isa(item) == ICAL_VTODO_COMPONENT ? "To do: " : "", title);
	for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
		for (icalproperty *property =
		         icalcomponent_get_first_property(item, details[i].kind);
		     property;
		     property = icalcomponent_get_next_property(item, details[i].kind)) {
			g_autoptr(GString) value = g_string_new(NULL);
			append_value(value, item, property);
			g_autofree char *line = text_line(value->str, MAX_LINE);
			/* libical counts an empty value as an error, and calendars are
			 * full of them. */
			if (*line && !g_str_has_prefix(line, "No value for"))
				g_string_append_printf(
				    out, "%s: %s\n", details[i].label, line);
		}
	const char *description = icalcomponent_get_description(item);
	if (!text_is_blank(description))
		g_string_append_printf(out, "%s\n", description);
	g_string_append_c(out, '\n');
}

/* Returns how many items it has. */
static int
append_calendar(GString *out, icalcomponent *calendar)
{
	switch (icalcomponent_get_method(calendar)) {
	case ICAL_METHOD_REQUEST:
		g_string_append(out, "# Invitation\n\n");
		break;
	case ICAL_METHOD_CANCEL:
		g_string_append(out, "# Cancellation\n\n");
		break;
	case ICAL_METHOD_REPLY:
		g_string_append(out, "# Answer to an invitation\n\n");
		break;
	case ICAL_METHOD_COUNTER:
		g_string_append(out, "# Proposal of a change\n\n");
		break;
	default:
		g_string_append(out, "# Calendar\n\n");
	}
	int count = 0;
	for (icalcompiter each =
	         icalcomponent_begin_component(calendar, ICAL_ANY_COMPONENT);
	     icalcompiter_deref(&each); icalcompiter_next(&each)) {
		icalcomponent *item = icalcompiter_deref(&each);
		icalcomponent_kind kind = icalcomponent_isa(item);
		if (kind == ICAL_VEVENT_COMPONENT || kind == ICAL_VTODO_COMPONENT ||
		    kind == ICAL_VJOURNAL_COMPONENT) {
			append_item(out, item);
			count++;
		}
	}
	return count;
}

char *
calendar_to_text(const char *text)
{
	/* libical takes neither CR alone for a line's end, nor blanks after a name or a
	 * time. */
	g_autoptr(GRegex) end = g_regex_new(
	    "(?<![ \t])[ \t]*+(?:\r\n?|\n)(?![ \t])|\r\n?", G_REGEX_RAW, 0, NULL);
	g_autofree char *lines = g_regex_replace_literal(end, text, -1, 0, "\n", 0, NULL);
	icalcomponent *root = icalparser_parse_string(lines ?: text);
	if (!root)
		return NULL;
	g_autoptr(GString) out = g_string_new(NULL);
	int count = icalcomponent_isa(root) == ICAL_VCALENDAR_COMPONENT
	    ? append_calendar(out, root)
	    : 0;
	/* Several calendars in one file get a root above them. */
	for (icalcomponent *calendar =
	         icalcomponent_get_first_component(root, ICAL_VCALENDAR_COMPONENT);
	     calendar;
	     calendar = icalcomponent_get_next_component(root, ICAL_VCALENDAR_COMPONENT))
		count += append_calendar(out, calendar);
	icalcomponent_free(root);
	return count ? g_strchomp(g_utf8_make_valid(out->str, -1)) : NULL;
}
