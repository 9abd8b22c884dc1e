/*
 * probe.c - answers questions about schemas and cron, for comparisons with other
 * implementations. It reads a JSON array of questions, and prints one of answers:
 *
 *	{schema, value}       whether it fits, without coercion
 *	{cron, zone, after}   the next five times in seconds, or null if it is refused
 */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/schema.h"
#include "timers/cron.h"

static json_t *
next_times(const json_t *question)
{
	Cron cron;
	if (!cron_parse(field_str(question, "cron"), &cron, NULL))
		return json_null();
	g_autoptr(GTimeZone) zone = zone_find(field_str(question, "zone"), NULL);
	json_t *times = json_array();
	Time time = field_int(question, "after") * G_TIME_SPAN_SECOND;
	while (json_array_size(times) < 5 && (time = cron_next(&cron, zone, time)))
		json_array_append_new(times, json_integer(time / G_TIME_SPAN_SECOND));
	return times;
}

int
main(void)
{
	g_autoptr(GBytes) input = file_read_fd(STDIN_FILENO, "input", 64 * MIB, NULL);
	g_autoptr(json_t) questions = json_from_outside(
	    g_bytes_get_data(input, NULL), g_bytes_get_size(input), NULL);
	g_autoptr(json_t) answers = json_array();
	size_t i;
	const json_t *question;
	json_array_foreach(questions, i, question)
		json_array_append_new(answers,
		    field_str(question, "cron")
		        ? next_times(question)
		        : json_boolean(schema_check(json_object_get(question, "schema"),
		              json_object_get(question, "value"), "", NULL)));
	g_autofree char *text = json_to_text(answers);
	return puts(text) < 0;
}
