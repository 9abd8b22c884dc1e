#include "model/provider.h"

#include "model/api.h"

/* clang-format off */
const Provider providers[] = {
	{ "anthropic", "https://api.anthropic.com/v1", &anthropic_api,
	  "ANTHROPIC_API_KEY", "claude-sonnet-5-6",
	  "^claude", QUIRK_HOSTED_ONLY, 0 },
	{ "openai", "https://api.openai.com/v1", &responses_api,
	  "OPENAI_API_KEY", "gpt-6.2-sol",
	  "^(gpt-[5-9]|o[1-9](-|$))", QUIRK_HOSTED_ONLY | QUIRK_COMPLETION_TOKENS,
	  .quirks = QUIRK_COMPLETION_TOKENS },
	{ "openrouter", "https://openrouter.ai/api/v1", &chat_api,
	  "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5.6",
	  "^~?anthropic/claude", QUIRK_HOSTED_ONLY | QUIRK_CACHE_MARKS,
	  .quirks = QUIRK_STATES_COST },
	{ "gemini", "https://generativelanguage.googleapis.com/v1beta/openai", &chat_api,
	  "GEMINI_API_KEY", "gemini-flash-latest",
	  "^(models/)?gemini", QUIRK_HOSTED_ONLY | QUIRK_THOUGHT_SIGNATURE, 0 },
	{ "deepseek", "https://api.deepseek.com/v1", &chat_api,
	  "DEEPSEEK_API_KEY", "deepseek-flash",
	  "deepseek", QUIRK_REASONING_CONTENT, 0 },
	{ "mistral", "https://api.mistral.ai/v1", &chat_api,
	  "MISTRAL_API_KEY", "mistral-large-latest",
	  "(mi|mini|magi|code|dev)stral|[mp]ixtral", QUIRK_ALTERNATING_ROLES | QUIRK_SHORT_IDS,
	  .quirks = QUIRK_NO_STREAM_OPTIONS | QUIRK_ALTERNATING_ROLES | QUIRK_SHORT_IDS },
	{ "groq", "https://api.groq.com/openai/v1", &chat_api,
	  "GROQ_API_KEY", "openai/gpt-oss-120b",
	  NULL, 0, 0 },
	{ "xai", "https://api.x.ai/v1", &chat_api,
	  "XAI_API_KEY", "grok-4.7",
	  "^grok", QUIRK_HOSTED_ONLY,
	  .quirks = QUIRK_STATES_COST },
	{ "moonshot", "https://api.moonshot.ai/v1", &chat_api,
	  "MOONSHOT_API_KEY", "kimi-k2.6",
	  "kimi", QUIRK_NUMBERED_IDS, 0 },
	{ "ollama", "http://127.0.0.1:11434/v1", &chat_api,
	  NULL, NULL,
	  "[-:]cloud$", QUIRK_HOSTED_ONLY, 0 },
	{ .family = "^gpt-[6-9]", .family_quirks = QUIRK_NEEDS_RESPONSES },
	{ .family = "^gpt-(5\\.[4-9]|6-sol|6-luna)", .family_quirks = QUIRK_TOOLS_WITHOUT_REASONING },
	{ 0 },
};
/* clang-format on */

const Provider *
provider_named(const char *name)
{
	for (const Provider *row = providers; name && row->name; row++)
		if (g_str_equal(row->name, name))
			return row;
	return NULL;
}

static char *
host_of(const char *url)
{
	char *host = NULL;
	g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL);
	return host;
}

const Provider *
provider_at(const char *url)
{
	g_autofree char *host = url ? host_of(url) : NULL;
	for (const Provider *row = providers; host && row->key; row++) {
		g_autofree char *own = host_of(row->url);
		if (g_ascii_strcasecmp(host, own) == 0)
			return row;
	}
	return NULL;
}

static bool
is_of_family(const Provider *row, const char *model)
{
	return row->family &&
	    g_regex_match_simple(row->family, model, G_REGEX_CASELESS, 0);
}

const Provider *
provider_of_model(const char *model)
{
	for (const Provider *row = providers; model && row->key; row++)
		if (is_of_family(row, model))
			return row;
	return NULL;
}

unsigned
provider_family_quirks(const char *model)
{
	unsigned quirks = 0;
	for (const Provider *row = providers; row->name || row->family; row++)
		quirks |= is_of_family(row, model) ? row->family_quirks : 0;
	return quirks;
}
