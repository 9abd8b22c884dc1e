#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const Target *const targets[] = { &note_target, &time_target, &timer_target, &tool_target,
	&drop_target, &request_target, &sse_target, &anthropic_target, &openai_target,
	&responses_target, &mcp_target, &mcp_http_target, &proxy_target, &webhook_target,
	&telegram_target, &matrix_target, &markdown_target, &mail_target, &page_target,
	&office_target, &schema_target, &charset_target, &log_target, &transcript_target,
	NULL };

static const char *const oddities[] = { "null", "true", "0", "-1", "0.5", "1e300",
	"9223372036854775807", "-9223372036854775808", "99999999999999999999", "\"\"",
	"[]", "{}", "[1]", "[null]", "[{}]", "{\"\":1}", "\"\\u0000\"", "\"\\ud800\"",
	"\"é\"", "\n", "\r\n", "\r", "\t", " ", "---\n", ": ", "#", "*", "%", "\\", "\"",
	"\xff", "\xef\xbb\xbf", "\xe2\x80\xa8", "\xc2\x85", "\xc2\xa0", "9999", "1900" };

static void
on_warning(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
    const char *message, G_GNUC_UNUSED void *data)
{
	g_printerr("ERROR: %s\n", message);
	abort();
}

void
abort_on_warnings(void)
{
	g_log_set_handler(
	    "GLib", G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING, on_warning, NULL);
}

GString *
seed_text(const char *seed)
{
	GString *text = g_string_new(seed);
	g_strdelimit(g_strdelimit(text->str, "'", '"'), "`", '\'');
	return text;
}

static size_t
roll(GRand *dice, size_t sides)
{
	return g_rand_int(dice) % sides;
}

/* The length of the string, list, object or word that text starts with. */
static size_t
value_length(const char *text)
{
	if (*text == '"')
		return strcspn(text + 1, "\"") + 1 + (strchr(text + 1, '"') != NULL);
	if (*text != '[' && *text != '{')
		return strcspn(text, ",]}\n");
	size_t length = 0;
	for (int depth = 0; text[length] && (depth || !length); length++)
		depth += (strchr("[{", text[length]) != NULL) -
		    (strchr("]}", text[length]) != NULL);
	return length;
}

static void
replace_value(GString *input, size_t at, const char *value, size_t length)
{
	at += strcspn(input->str + at, ":");
	at += strspn(input->str + at, ": ");
	g_string_erase(input, (gssize)at, (gssize)value_length(input->str + at));
	g_string_insert_len(input, (gssize)at, value, (gssize)length);
}

void
mutate(GString *input, const Target *target, GRand *dice)
{
	const char *oddity = oddities[roll(dice, G_N_ELEMENTS(oddities))];
	g_autoptr(GString) other =
	    seed_text(target->seeds[roll(dice, g_strv_length((GStrv)target->seeds))]);
	const char *from = other->str + roll(dice, other->len + 1);
	size_t at = roll(dice, input->len + 1);
	switch (roll(dice, 8)) {
	case 0:
		g_string_insert(input, (gssize)at, oddity);
		break;
	case 1:
		g_string_insert_c(input, (gssize)at, (char)roll(dice, 256));
		break;
	case 2:
		g_string_erase(
		    input, (gssize)at, (gssize)roll(dice, MIN(input->len - at, 20) + 1));
		break;
	case 3: /* a line of another seed, between two of these */
		from = strchrnul(from, '\n');
		g_string_insert_len(input, strchrnul(input->str + at, '\n') - input->str,
		    from, *from ? strchrnul(from + 1, '\n') - from : 0);
		break;
	case 4:
		from += strcspn(from, ":");
		from += strspn(from, ": ");
		replace_value(input, at, from, value_length(from));
		break;
	default:
		replace_value(input, at, oddity, strlen(oddity));
	}
}

char *
input_text(GBytes *input)
{
	return text_decode_bytes(input, NULL);
}

void
input_feed(GBytes *input, size_t step, Feed *feed, void *to)
{
	size_t size = 0;
	const char *bytes = g_bytes_get_data(input, &size);
	for (size_t at = 0; at < size; at += MIN(step, size - at))
		feed(to, bytes + at, MIN(step, size - at));
}

void
assert_text(const char *text)
{
	g_assert_true(text && g_utf8_validate(text, -1, NULL));
}

void
assert_either(bool result, const GError *err)
{
	g_assert_true(result == !err);
	if (err)
		assert_text(err->message);
}

void
settle(void)
{
	while (g_main_context_iteration(NULL, FALSE))
		continue;
}
