/*
 * files.c - what people write: notes, times, timers, tools, events and requests.
 */
#include <string.h>

#include "approvals/form.h"
#include "base/fact.h"
#include "base/front.h"
#include "base/schema.h"
#include "base/text.h"
#include "fuzz.h"
#include "inbox/drop.h"
#include "timers/describe.h"
#include "timers/timer.h"
#include "tools/tool.h"

/* Its clocks change by half an hour. */
static GTimeZone *
odd_zone(void)
{
	static GTimeZone *zone;
	return zone ? zone : (zone = zone_find("Australia/Lord_Howe", NULL));
}

static void
assert_text_stays_text(const char *text)
{
	g_autoptr(json_t) fields = json_pack("{ss s[s]}", "topic", text, "did", text);
	g_autofree char *rendered = note_render(fields, text);
	g_autoptr(Note) note = note_parse(rendered, "note", NULL);
	g_assert_true(note && json_equal(note->front->root, fields));
}

static void
assert_a_stamp_sticks(const char *text)
{
	g_autofree char *stamped = front_with_lines(text, "trust", FACT_STAMP);
	g_assert_true(fact_is_stamped(stamped));
	g_assert_cmpstr(front_body(stamped), ==, front_body(text));
}

static void
check_note(GBytes *input)
{
	g_autofree char *text = input_text(input);
	assert_text(text);
	assert_text_stays_text(text);
	assert_a_stamp_sticks(text);
	g_auto(Fact) fact = fact_read_file(input, odd_zone());
	assert_text(fact.description);

	g_autoptr(GError) err = NULL;
	g_autoptr(Note) note = note_parse(text, "note", &err);
	assert_either(note, err);
	g_assert_true(!note || g_str_has_suffix(text, note->body));
}

const Target note_target = { "note", check_note,
	SEEDS("---\ndescription: Tea: no milk\nstatus: inferred\ntrust: external\n"
	      "expires: 2027-03-01\nValid from: 1 March 2026 5pm\n---\n\n# Tea\n",
	    "\xef\xbb\xbf---\r\n# remark\r\na: [1, 2.5, {b: ~}]\r\nc: |\r\n  d\r\n\r\n  e\r\n"
	    "f:\r\n- `g`\r\n- 'h\\n'\r\n---\r\nbody",
	    "---\na: &a [x, x]\nb: [*a, *a]\n? [c]\n: !!str d\n...\n---\n",
	    "---\n\nA rule.\n", "---\n{'done': yes}\n---\n") };

static void
check_time(GBytes *input)
{
	g_autofree char *text = input_text(input);
	GTimeSpan span = 0;
	if (duration_parse(text, &span, NULL)) {
		g_autofree char *rounded = duration_format(span);
		g_assert_cmpint(duration_or(rounded, -1), >=, 0);
		g_assert_cmpint(duration_or(rounded, -1), <=, span);
	}

	Time time = 0, again = 0;
	if (!time_parse(text, odd_zone(), &time, NULL))
		return;
	g_autofree char *local = time_format(time, odd_zone()),
	                *utc = time_format(time, NULL);
	assert_text(local);
	if (time > 0 && time < 100 * NOW) {
		g_assert_true(time_parse(utc, odd_zone(), &again, NULL));
		g_assert_cmpint(time - again, ==, time % G_TIME_SPAN_SECOND);
	}
}

const Target time_target = { "time", check_time,
	SEEDS("2027-03-01T09:00:00.25+05:30", "2027/4/4 1:45", "1 March 2027 5pm",
	    "Mar 1, 2027, 11:59:60 PM UTC", "9999-12-31 23:59:59Z", "14.03.2027 9am",
	    "Sun, 14 Mar 2027 09:30:00 GMT", "1h30m", "2.5 days 500ms") };

static void
check_timer(GBytes *input)
{
	g_autoptr(Zones) zones = zones_new(odd_zone());
	g_autoptr(GError) err = NULL;
	g_autoptr(Timer) timer = timer_parse(input, "timer", zones, NOW, &err);
	assert_either(timer, err);
	if (!timer)
		return;
	g_autofree char *words = schedule_describe(&timer->schedule);
	assert_text(words);
	g_autoptr(json_t) row = schedule_to_json(&timer->schedule);
	Schedule stored = schedule_from_json(row, zones);
	g_assert_true(schedule_equal(&stored, &timer->schedule));

	Time time = NOW, last = 0;
	int slots = 0;
	for (Time next; slots < 5 && (next = schedule_next(&stored, time)); slots++) {
		g_assert_cmpint(next, >, time);
		g_assert_cmpint(schedule_next(&stored, next - 1), ==, next);
		time = next;
	}
	g_assert_cmpint(schedule_count(&stored, NOW, time, &last), ==, slots);
}

const Target timer_target = { "timer", check_timer,
	SEEDS(
	    "---\ncron: */5 2,14-16 * jan-oct mon-FRI # why\nwhen: ! test -s a\n---\nGo.\n",
	    "---\ncron: 45 1 1-7/2 4,10 7\ntimezone: america/new york\ncatch-up: no\n---\nGo.",
	    "---\ncron: '@weekly'\nlimits: {steps: 3, day_usd: 1}\ntools: fetch\n---\nGo.",
	    "---\ncron: 0 0 29 2 *\n---\nGo.",
	    "---\ncron: 0 18 1,L,lw * 1#2,5L #2nd\n---\nGo.",
	    "---\nevery: 90m\npriority: High\n---\nGo.",
	    "---\nat: 2027-10-03 02:15\nthread: 007\n---\nGo.") };

/* The body doubles as a call's arguments. */
static void
check_tool(GBytes *input)
{
	g_autofree char *text = input_text(input);
	g_autoptr(GError) err = NULL;
	g_autoptr(Tool) tool = tool_parse("/nowhere", "tool", text, &err);
	assert_either(tool, err);
	if (!tool)
		return;
	g_assert_true(tool->risk <= RISK_DANGEROUS);
	g_autoptr(json_t) args =
	    json_from_text(tool->description, strlen(tool->description), NULL);
	bool fits = !args || schema_check(tool->parameters, args, "", &err);
	assert_either(fits, err);
}

const Target tool_target = { "tool", check_tool,
	SEEDS(
	    "---\nrisk: l1\ntimeout: 5s\nread: /var/log\nenv: {A: '{B}'}\nhosts:\n"
	    "  a.example:8443: {header: 'X-Key: {KEY}'}\n  http://[::1]:\n---\nIt works.",
	    "---\nparameters:\n  required: [to]\n  additionalProperties: false\n  properties:\n"
	    "    to: {type: string, pattern: '^(a+)+$', maxLength: 9}\n"
	    "    n: {type: [integer, 'null'], minimum: 1, enum: [1, 2], not: {const: 2}}\n"
	    "    more: {items: {anyOf: [{$ref: '#'}, {oneOf: [{type: number}, true]}]}}\n"
	    "---\n{'to':'aaa','n':1,'more':[{'to':'a'},{'too':1}]}",
	    "---\nhosts: [a.example, {b.example: {ca: ca.pem}}]\nmcp: {url: x}\n---\n") };

static void
check_drop_as(const char *name, GBytes *input)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(Drop) drop = drop_parse(name, input, NULL, &err);
	assert_either(drop, err);
	if (!drop)
		return;
	const Event *event = &drop->event;
	assert_text(drop->text->str);
	assert_text(drop->data->str);
	bool owners = g_str_has_suffix(name, ".md") || g_str_has_suffix(name, ".parcel");
	g_assert_true(owners || !event->text || event->tainted);
	g_assert_true(!event->own && thread_settings_are_empty(&event->settings) &&
	    !event->outcome);
	const char *meant = NULL;
	g_assert_true(!drop_slip(drop, &meant) == !meant);
	g_autoptr(json_t) row = event_to_json(event);
	g_assert_cmpstr(event_from_json(row).text, ==, event->text);
}

static void
check_drop(GBytes *input)
{
	static const char *const names[] = { "a.md", "a.json", "a.parcel", "a.log", "a" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		check_drop_as(names[i], input);
}

const Target drop_target = { "drop", check_drop,
	SEEDS(
	    "---\nid: 007\nThread: a\nkind: event\nbatch: 5m\ntrust: external\nto: [b]\n---\nHi",
	    "{'text':'Hi','id':12,'key':'k','priority':'HIGH','trust':'owner','more':{'a':[1]}}",
	    "{'text':'See','thread':'a','parts':[{'size':3},{'name':'a.pdf','size':5}]}\nabc%PDF-",
	    "From: a@example.com\r\nMessage-ID: <1@example.com>\r\n\r\nHi\r\n",
	    "{'text':'\\ud83d\\ude00\\ud83d\\u0000','id':18446744073709551615,'thraed':-1e99}",
	    "[\\\xef\xbb\xbf") };

/* As an argument and a reason, the input must stay text; as a file, it must be judged. */
static void
check_request(GBytes *input)
{
	g_autofree char *text = input_text(input);
	g_autoptr(json_t) args = json_pack("{ss s[s]}", "to", text, "cc", text);
	Request request = { .id = "abc123",
		.nonce = "n0nce",
		.tool = "mail",
		.risk = "L2",
		.why = text,
		.args = args,
		.created = NOW,
		.expires = NOW };
	g_autofree char *issued = form_issue(&request, odd_zone());
	request.text = issued;
	g_autofree char *unasked = form_reply(issued);
	g_assert_null(unasked);

	g_autoptr(json_t) edited = NULL;
	g_autofree char *answered = form_add_reply(issued, text);
	g_assert_true(
	    form_compare(&request, answered, "file", &edited, NULL) == FORM_INTACT);

	g_autoptr(GError) err = NULL;
	FormState state = form_compare(&request, text, "file", &edited, &err);
	assert_either(state != FORM_DAMAGED, err);
	g_assert_true(
	    state != FORM_INTACT && (state == FORM_EDITED) == json_is_object(edited));
	g_autofree char *reply = form_reply(text);
	assert_text(reply ? reply : "");
}

const Target request_target = { "request", check_request,
	SEEDS(
	    "---\napprovals: 1 of 2\nnonce: n0nce\n---\n# Allow mail?\n\n## Arguments\n\n"
	    "    to: b@example.com\n    text: |\n      Hello\n\n## Deciding\n\n## Reply: yes\n",
	    "n0nce\r\n## ARGUMENTS\r\n{'to': 1}\r\n## reply\r\n") };
