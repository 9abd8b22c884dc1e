#include "base/fact.h"

#include <string.h>

#include "base/front.h"
#include "base/text.h"

#define MAX_DESCRIPTION 1024
#define MAX_CONFIDENCE 12
#define MAX_SUBJECT 100
#define MAX_TYPE 24

static bool
value_is_one_of(const char *text, const char *key, const char *words)
{
	g_autofree char *value = front_value(text, key, 20);
	return value && text_is_among(value, words);
}

static Time
read_time(const char *text, const char *key, GTimeZone *zone, bool end_of_day)
{
	g_autofree char *value = front_value(text, key, 60);
	if (!value)
		return 0;
	Time time = 0;
	g_autofree char *late = g_strconcat(value, " 23:59:59", NULL);
	if (!end_of_day || !time_parse(late, zone, &time, NULL))
		time_parse(value, zone, &time, NULL);
	return time;
}

static bool
is_bad_date(const char *text, const char *key, Time time)
{
	g_autofree char *value = time ? NULL : front_value(text, key, 60);
	return value && *value != '#' &&
	    !value_is_one_of(text, key, "never always none no null false ~ -");
}

static char *
first_line(const char *body)
{
	body += strspn(body, "#>-* \t\r\n");
	size_t length = strcspn(body, "\r\n");
	g_autofree char *line = g_strndup(body, length);
	/* A line that is only a date says nothing of the note, so the next one joins it.
	 */
	const char *next = body + length + strspn(body + length, "#>-* \t\r\n");
	if (strspn(line, "0123456789-./ ") < length || !*next)
		return text_line(line, MAX_DESCRIPTION);
	g_autofree char *both =
	    g_strdup_printf("%s: %.*s", line, (int)strcspn(next, "\r\n"), next);
	return text_line(both, MAX_DESCRIPTION);
}

bool
fact_is_stamped(const char *text)
{
	g_autofree char *trust = front_lines(text, "trust");
	return strcasestr(trust, "external") || strcasestr(trust, "untrusted");
}

Fact
fact_read(const char *text, GTimeZone *zone)
{
	char *description = front_value(text, "description", MAX_DESCRIPTION);
	Fact fact = {
		.description = description ? description : first_line(front_body(text)),
		.confidence = front_value(text, "confidence", MAX_CONFIDENCE),
		.subject = front_value(text, "subject", MAX_SUBJECT),
		.type = front_value(text, "type", MAX_TYPE),
		.pinned = value_is_one_of(text, "pin", "true yes on"),
		.inferred = value_is_one_of(text, "status", "inferred"),
		.stamped = fact_is_stamped(text),
		.closed =
		    value_is_one_of(text, "status",
		        "done closed complete completed finished cancelled canceled dropped") ||
		    value_is_one_of(text, "done", "true yes"),
		.valid_from = read_time(text, "valid_from", zone, false),
		.expires = read_time(text, "expires", zone, true),
	};
	const char *bad = is_bad_date(text, "expires", fact.expires) ? "expires"
	    : is_bad_date(text, "valid_from", fact.valid_from)       ? "valid_from"
	                                                             : NULL;
	if (bad)
		fact.fault = g_strdup_printf(
		    "%s: is not a date that reads one way only, and is ignored; write it like 2027-03-01",
		    bad);
	return fact;
}

Fact
fact_read_file(GBytes *bytes, GTimeZone *zone)
{
	int bad_line = 0;
	g_autofree char *text = text_decode_bytes(bytes, &bad_line);
	Fact fact = fact_read(text, zone);
	fact.stamped |= !bytes_are_text(bytes);
	if (bad_line) {
		g_free(fact.fault);
		fact.fault = g_strdup_printf("line %d is " NOT_UTF8, bad_line);
	}
	return fact;
}

void
fact_clear(Fact *fact)
{
	g_free(fact->description);
	g_free(fact->confidence);
	g_free(fact->subject);
	g_free(fact->type);
	g_free(fact->fault);
	*fact = (Fact){ 0 };
}

bool
fact_holds(const Fact *fact, Time now)
{
	return now >= fact->valid_from && (!fact->expires || now < fact->expires);
}
