#include "daemon/sources/transcribe.h"

#include <string.h>

#include "base/text.h"
#include "daemon/run/budget.h"

#define SECTION "transcription"
#define PATH "audio/transcriptions"

/* USD for a minute at a remote server: OpenAI's price for Whisper. */
#define DEFAULT_PRICE 0.006

/* For a recording of unknown length; few codecs use less, so the cost errs high. */
#define BYTES_PER_SECOND 2000.0

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"required": ["url"],
	"properties": {
		"url": {"type": "string", "pattern": "^https?://"},
		"name": {"type": "string", "minLength": 1},
		"key": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
		"language": {"type": "string", "minLength": 2},
		"price": {"type": "number", "minimum": 0}}});
/* clang-format on */

bool
transcribe_check(Config *config, GError **err)
{
	return yaml_check(config->yaml, SECTION, schema, err);
}

/* Servers tell the format by the name's ending. */
static char *
upload_name(const json_t *file)
{
	const char *name = field_str(file, "name"), *type = field_str(file, "type") ?: "";
	const char *dot = strrchr(name, '.'), *slash = strchr(type, '/');
	const char *ending = dot ? dot + 1 : slash ? slash + 1 : "ogg";
	g_autofree char *lower = g_ascii_strdown(
	    ending, (gssize)strspn(ending, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS));
	return g_strconcat(
	    "audio.", text_is_among(lower, "oga opus") ? "ogg" : lower, NULL);
}

static double
cost_of(const json_t *settings, const json_t *file, size_t size)
{
	double price = json_object_get(settings, "price") ? field_num(settings, "price")
	    : http_is_loopback(field_str(settings, "url") ?: "") ? 0
	                                                         : DEFAULT_PRICE;
	double seconds = field_num(file, "seconds");
	return price / 60 * (seconds > 0 ? seconds : (double)size / BYTES_PER_SECOND);
}

json_t *
transcribe_call(Desk *desk, const json_t *file, size_t size, GError **err)
{
	const json_t *settings = config_get(desk->config, SECTION);
	const char *base = field_str(settings, "url"), *name = field_str(settings, "key");
	const char *key = name ? secrets_get(desk->secrets, name, err) : NULL;
	if (name && !key)
		return NULL;
	if (!settings) {
		fail(err, EX_CONFIG, CONFIG_FILE " has no " SECTION ": section");
		return NULL;
	}
	if (cost_of(settings, file, size) > 0 && budget_is_day_spent(desk)) {
		fail(err, EX_TEMPFAIL, "today's budget is spent");
		return NULL;
	}
	g_autofree char *url = g_str_has_suffix(base, PATH)
	    ? g_strdup(base)
	    : g_build_path("/", base, PATH, NULL);
	g_autofree char *shown = upload_name(file);
	return json_pack("{ss ss* s{ss ss*} s{ss ss ss}}", "url", url, "token", key,
	    "body", "model", field_str(settings, "name") ?: "whisper-1", "language",
	    field_str(settings, "language"), "upload", "field", "file", "name", shown,
	    "type", "application/octet-stream");
}

char *
transcribe_read(
    Desk *desk, const json_t *file, size_t size, const json_t *answer, GError **err)
{
	const char *text = field_str(answer, "text");
	if (!text) {
		fail(err, EX_PROTOCOL, "%s",
		    field_str(answer, "error") ?: "the server's answer has no text");
		return NULL;
	}
	double usd = cost_of(config_get(desk->config, SECTION), file, size);
	if (usd > 0)
		budget_charge(desk, NULL, usd);

	/* whisper.cpp ends a line after each segment, and marks silence in brackets. */
	g_autoptr(GRegex) breaks =
	    g_regex_new("\\s*(\\n|\\[BLANK_AUDIO])\\s*", 0, 0, NULL);
	g_autofree char *words =
	    g_strstrip(g_regex_replace_literal(breaks, text, -1, 0, " ", 0, NULL));
	if (!*words)
		fail(err, EX_DATAERR, "no speech was found in it");
	return *words ? g_steal_pointer(&words) : NULL;
}
