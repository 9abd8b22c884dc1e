#include "cli/mcp_risks.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "mcp/pin.h"

static const char *const levels[] = { "L0", "L1", "L2", "L3", "claimed" };

static const json_t *
hint(const json_t *listed, const char *name)
{
	return json_object_get(json_object_get(listed, "annotations"), name);
}

char *
mcp_claims(const json_t *listed)
{
	static const char *const words[][3] = { { "readOnlyHint", "read-only", "writes" },
		{ "destructiveHint", "destructive", "not destructive" },
		{ "openWorldHint", "reaches outside", "local" } };
	g_autoptr(json_t) claims = json_array();
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		const json_t *value = hint(listed, words[i][0]);
		if (json_is_boolean(value))
			strings_add(claims, words[i][json_is_true(value) ? 1 : 2]);
	}
	return json_array_size(claims) ? strings_join(claims, ", ") : g_strdup("nothing");
}

/* By the protocol, a tool that writes is destructive and reaches outside, unless it says
 * not. */
static const char *
claimed_level(const json_t *listed)
{
	if (json_is_true(hint(listed, "readOnlyHint")))
		return "L0";
	return json_is_false(hint(listed, "destructiveHint")) &&
	        json_is_false(hint(listed, "openWorldHint"))
	    ? "L1"
	    : "L2";
}

static const char *
level_of(const char *rule)
{
	const char *mark = strrchr(rule, '=');
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
		if (g_ascii_strcasecmp(mark ? mark + 1 : rule, levels[i]) == 0)
			return levels[i];
	return NULL;
}

/* A pattern may be for the server's name of a tool, or for ours. */
static bool
fits(const char *rule, const char *server, const json_t *listed)
{
	const char *mark = strrchr(rule, '='), *name = field_str(listed, "name");
	if (!mark || !name)
		return name != NULL;
	g_autofree char *pattern = g_strndup(rule, mark - rule),
	                *ours = pin_name(server, name, false);
	return g_pattern_match_simple(pattern, name) ||
	    g_pattern_match_simple(pattern, ours);
}

bool
mcp_risks_check(GStrv rules, const char *server, const json_t *tools, GError **err)
{
	for (; rules && *rules; rules++) {
		if (!level_of(*rules))
			return fail(err, EX_USAGE,
			    "'%s' is no risk: give L0 to L3 or claimed, alone or as PATTERN=LEVEL",
			    *rules);
		size_t i = 0;
		while (i < json_array_size(tools) &&
		    !fits(*rules, server, json_array_get(tools, i)))
			i++;
		if (i == json_array_size(tools))
			return fail(
			    err, EX_USAGE, "'%s' fits no tool of %s", *rules, server);
	}
	return true;
}

const char *
mcp_risk_of(GStrv rules, const char *server, const json_t *listed)
{
	const char *level = NULL;
	for (; rules && *rules; rules++)
		if (fits(*rules, server, listed))
			level = level_of(*rules);
	return g_strcmp0(level, "claimed") == 0 ? claimed_level(listed) : level;
}

static void
show(const char *server, const json_t *tools)
{
	g_autoptr(json_t) rows = json_array();
	for (size_t i = 0; i < json_array_size(tools); i++) {
		const json_t *listed = json_array_get(tools, i);
		g_autofree char *name =
		                    pin_name(server, field_str(listed, "name"), false),
		                *claims = mcp_claims(listed),
		                *description = pin_description(listed),
		                *summary = text_line(description, 50);
		json_array_append_new(rows,
		    json_pack("[ssss]", name, claims, claimed_level(listed), summary));
	}
	cli_print_columns(
	    (const char *[]){ "TOOL", "THE SERVER CLAIMS", "SO", "DESCRIPTION", NULL },
	    rows);
	puts(
	    "\nL0 and L1 run unasked. Type claimed to take the server's word, or rules such as get_*=L0.");
	fflush(stdout);
}

GStrv
mcp_risks_ask(const char *server, const json_t *tools)
{
	show(server, tools);
	for (char answer[4096];;) {
		fputs("Risks [L2, which asks every time]: ", stderr);
		if (!fgets(answer, sizeof answer, stdin) || text_is_blank(answer))
			return NULL;
		g_auto(GStrv) rules =
		    g_regex_split_simple("[\\s,]+", g_strstrip(answer), G_REGEX_RAW, 0);
		g_autoptr(GError) err = NULL;
		if (mcp_risks_check(rules, server, tools, &err))
			return g_steal_pointer(&rules);
		report("%s", err->message);
	}
}
