#include "outbox/chat.h"

#include <string.h>

const ChatChoice chat_choices[] = {
	{ OFFER_APPROVE, "approve", "Approve", "👍 ✅" },
	{ OFFER_REJECT, "reject", "Reject", "👎 ❌" },
	{ OFFER_ALWAYS, "always", "Always", "🔁" },
	{ OFFER_TRUST, "trust", "Trust", "🤝" },
	{ 0 },
};

char *
chat_base_url(const ChatAccount *account, const char *otherwise, GError **err)
{
	const char *url = field_str(account->settings, "url") ?: otherwise;
	if (!strstr(url, "://") && !(url = secrets_get(account->secrets, url, err)))
		return NULL;
	return g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
}

const char *
chat_token(const ChatAccount *account, GError **err)
{
	return secrets_get(account->secrets, field_str(account->settings, "token"), err);
}

char *
chat_owner(const json_t *settings)
{
	const json_t *owner = json_object_get(settings, "owner");
	return json_is_string(owner) ? g_strdup(json_string_value(owner))
	                             : json_to_text(owner);
}

const ChatChoice *
chat_choice_named(const char *word)
{
	for (const ChatChoice *choice = chat_choices; choice->word; choice++)
		if (g_str_equal(choice->word, word))
			return choice;
	return NULL;
}

/* Only the first character counts: clients add a skin tone or a variation selector. */
const ChatChoice *
chat_choice_of_reaction(const char *reaction)
{
	gunichar first = g_utf8_get_char(reaction);
	for (const ChatChoice *choice = chat_choices; first > ' ' && choice->word;
	     choice++)
		if (g_utf8_strchr(choice->reactions, -1, first))
			return choice;
	return NULL;
}

char *
chat_choice_label(const ChatChoice *choice, const Envelope *envelope)
{
	return g_strjoin(" ", choice->label,
	    choice->offer == OFFER_TRUST ? envelope->trust : NULL, NULL);
}
