#include "web/scheme.h"

#include <string.h>

#include "base/error.h"
#include "base/hooksign.h"

static const char *
require(const Incoming *incoming, const char *header, GError **err)
{
	const char *value = incoming_header(incoming, header);
	if (!value)
		fail(err, EX_NOPERM, "the header %s is missing", header);
	return value;
}

/* A sender that is changing its secret lists a signature for each. */
static bool
check_listed(const char *list, const char *separators, const char *label,
    const char *signature, GError **err)
{
	g_autofree char *expected = g_strconcat(label, signature, NULL);
	g_auto(GStrv) listed = g_strsplit_set(list, separators, 32);
	for (char **each = listed; *each; each++)
		if (matches_secret(*each, expected))
			return true;
	return fail(err, EX_NOPERM, "the signature is wrong");
}

static bool
check_hex(const Incoming *incoming, const char *secret, const char *head,
    const char *list, const char *label, GError **err)
{
	g_autoptr(GHmac) mac =
	    g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
	g_hmac_update(mac, (const guchar *)head, -1);
	g_hmac_update(mac, g_bytes_get_data(incoming->body, NULL),
	    (gssize)g_bytes_get_size(incoming->body));
	g_autofree char *lower = g_ascii_strdown(list, -1);
	return check_listed(lower, ", ", label, g_hmac_get_string(mac), err);
}

static bool
check_time(const char *stamp, Time now, GError **err)
{
	return g_ascii_string_to_signed(stamp, 10, (now - SCHEME_WINDOW) / G_USEC_PER_SEC,
	           (now + SCHEME_WINDOW) / G_USEC_PER_SEC, NULL, NULL) ||
	    fail(err, EX_NOPERM, "the timestamp is not within 5 minutes of now");
}

static bool
verify_standard(const Incoming *incoming, const char *secret, Time now, GError **err)
{
	const char *list = require(incoming, "webhook-signature", err);
	const char *id = list ? require(incoming, "webhook-id", err) : NULL;
	const char *stamp = id ? require(incoming, "webhook-timestamp", err) : NULL;
	if (!stamp)
		return false;

	g_autofree char *signature = hook_sign(secret, id, stamp, incoming->body, err);
	return signature && check_listed(list, " ", "v1,", signature, err) &&
	    check_time(stamp, now, err);
}

static bool
verify_github(
    const Incoming *incoming, const char *secret, G_GNUC_UNUSED Time now, GError **err)
{
	const char *list = require(incoming, "X-Hub-Signature-256", err);
	return list && check_hex(incoming, secret, "", list, "sha256=", err);
}

static bool
verify_stripe(const Incoming *incoming, const char *secret, Time now, GError **err)
{
	const char *list = require(incoming, "Stripe-Signature", err);
	if (!list)
		return false;
	g_auto(GStrv) items = g_strsplit_set(list, ", ", 32);
	const char *stamp = "";
	for (char **item = items; *item; item++)
		if (g_str_has_prefix(*item, "t="))
			stamp = *item + strlen("t=");
	g_autofree char *head = g_strconcat(stamp, ".", NULL);
	return check_hex(incoming, secret, head, list, "v1=", err) &&
	    check_time(stamp, now, err);
}

static bool
verify_slack(const Incoming *incoming, const char *secret, Time now, GError **err)
{
	const char *list = require(incoming, "X-Slack-Signature", err);
	const char *stamp =
	    list ? require(incoming, "X-Slack-Request-Timestamp", err) : NULL;
	if (!stamp)
		return false;
	g_autofree char *head = g_strconcat("v0:", stamp, ":", NULL);
	return check_hex(incoming, secret, head, list, "v0=", err) &&
	    check_time(stamp, now, err);
}

static bool
verify_bearer(
    const Incoming *incoming, const char *secret, G_GNUC_UNUSED Time now, GError **err)
{
	return matches_secret(incoming_bearer(incoming), secret) ||
	    fail(err, EX_NOPERM, "the bearer token is wrong or missing");
}

/* clang-format off */
static const Scheme schemes[] = {
	{ "standard", verify_standard, "{header.webhook-id}", true },
	/* X-GitHub-Delivery is not signed, so a replay could change it. */
	{ "github", verify_github, NULL, true },
	{ "stripe", verify_stripe, "{id}", true },
	{ "slack", verify_slack, "{event_id}", true },
	{ "bearer", verify_bearer, "{header.Idempotency-Key}", false },
};
/* clang-format on */

const Scheme *
scheme_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
		if (g_str_equal(schemes[i].name, name))
			return &schemes[i];
	g_assert_not_reached();
}
