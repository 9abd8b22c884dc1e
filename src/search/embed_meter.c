#include "search/embed_meter.h"

#include "base/prices.h"
#include "base/text.h"
#include "sys/http.h"

/* USD per million tokens, for a remote model without a price: above any that is listed.
 */
#define CAUTIOUS_PRICE 0.25

EmbedPrice
embed_price(const json_t *options, int root)
{
	const json_t *remote = json_object_get(options, "remote");
	bool is_remote = remote
	    ? json_is_true(remote)
	    : !http_is_loopback(field_str(options, "url")) || field_str(options, "key");
	g_autoptr(json_t) price = json_deep_copy(json_object_get(options, "price"))
	    ?: prices_find(root, NULL, field_str(options, "name"));
	bool guess = !price && is_remote;
	return (EmbedPrice){ (guess ? CAUTIOUS_PRICE : field_num(price, "input")) / 1e6,
		guess };
}

char *
embed_price_warning(const json_t *options, int root)
{
	if (!field_str(options, "url") || !field_str(options, "name") ||
	    !embed_price(options, root).is_guess)
		return NULL;
	g_autofree char *name = text_line(field_str(options, "name"), 200);
	return g_strdup_printf(
	    "%s has no known price, so a cautious one is booked: $%g per million tokens; "
	    "give embeddings: a price: {input: N}, or remote: false if it runs on your own machine",
	    name, CAUTIOUS_PRICE);
}

static Spend
cost_of(EmbedPrice price, gint64 tokens)
{
	return (Spend){ .usd = price.usd_per_token * (double)tokens, .tokens = tokens };
}

bool
embed_meter_allows(EmbedMeter *meter, EmbedPrice price, gint64 tokens)
{
	if (!meter)
		return true;
	Spend after = spend_sum(meter->used, cost_of(price, tokens));
	meter->exhausted = after.tokens > meter->allowed.tokens ||
	    (after.usd > 0 && after.usd > meter->allowed.usd);
	return !meter->exhausted;
}

void
embed_meter_add(EmbedMeter *meter, EmbedPrice price, gint64 tokens)
{
	if (meter)
		meter->used = spend_sum(meter->used, cost_of(price, tokens));
}
