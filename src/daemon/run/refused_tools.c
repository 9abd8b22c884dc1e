#include "daemon/run/refused_tools.h"

#include <string.h>

#include "base/id.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "daemon/run/lockouts.h"
#include "daemon/tools/call.h"

#define PREFIX "refused-tools/"

static char *
offer_digest(const json_t *offer)
{
	g_autofree char *text = json_to_text(offer);
	return text_digest(text, strlen(text));
}

/* {tool: the digest of its offer}, or NULL. */
static json_t *
load(Desk *desk, const char *name, const Model *model)
{
	g_autofree char *key = id_key(PREFIX, name);
	g_autoptr(json_t) row = table_get(desk->table, key);
	g_autofree char *fingerprint = row ? lockouts_fingerprint(desk, model) : NULL;
	return row && field_is(row, "fingerprint", fingerprint)
	    ? json_incref(json_object_get(row, "tools"))
	    : NULL;
}

static bool
is_refused(const json_t *refused, const json_t *offer)
{
	const char *known = field_str(refused, field_str(offer, "name"));
	g_autofree char *digest = known ? offer_digest(offer) : NULL;
	return known && g_str_equal(known, digest);
}

Prompt *
refused_tools_omit(Desk *desk, const char *name, const Model *model, Prompt *prompt)
{
	const json_t *offers = prompt_tools(prompt);
	g_autoptr(json_t) refused = load(desk, name, model);
	if (!refused)
		return prompt_ref(prompt);

	g_autoptr(json_t) omitted = json_object();
	for (size_t i = 0; i < json_array_size(offers); i++) {
		const json_t *offer = json_array_get(offers, i);
		if (is_refused(refused, offer))
			json_object_set(omitted, field_str(offer, "name"), json_true());
	}
	return prompt_without(prompt, omitted);
}

bool
refused_tools_add(Desk *desk, const char *name, const Model *model, const Prompt *sent,
    const ModelResult *result)
{
	g_autoptr(json_t) refused = load(desk, name, model) ?: json_object();
	g_autoptr(json_t) names = json_array();
	size_t i;
	json_t *offer;
	json_array_foreach(prompt_tools(sent), i, offer) {
		const char *tool = field_str(offer, "name");
		if (result->tool ? !g_str_equal(tool, result->tool)
		                 : builtin_find(desk->builtins, tool) != NULL)
			continue;
		g_autofree char *digest = offer_digest(offer);
		field_set_str(refused, tool, digest);
		strings_add(names, tool);
	}
	if (!json_array_size(names))
		return false;

	g_autofree char *key = id_key(PREFIX, name);
	g_autofree char *fingerprint = lockouts_fingerprint(desk, model);
	store_put(desk->store, key,
	    json_pack("{ss sO}", "fingerprint", fingerprint, "tools", refused));
	g_autofree char *list = strings_join(names, ", ");
	g_autofree char *cause = g_strconcat(PREFIX, result->tool, NULL);
	messages_notice(desk, NULL, cause,
	    result->tool
	        ? "The tool %s is off for %s, whose API refuses it: %s\nIt is offered again once it changes, or after 'nightdesk retry --all'."
	        : "The tools %s are off for %s, whose API refuses one of them and does not say which: %s\n'nightdesk doctor' finds it. Remove it, then run 'nightdesk retry --all'.",
	    list, model->name, result->error);
	return true;
}

void
refused_tools_reset(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, PREFIX, 0);
	for (guint i = 0; i < rows->len; i++)
		store_delete(desk->store, ((const Row *)rows->pdata[i])->key);
}
