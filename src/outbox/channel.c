#include "outbox/channel.h"

#include <string.h>

#include "base/error.h"
#include "base/layout.h"
#include "outbox/parts.h"

static const Transport *const transports[] = { &command_transport, &discord_transport,
	&http_transport, &matrix_transport, &ntfy_transport, &slack_transport,
	&smtp_transport, &telegram_transport };

/* The settings that name a secret; a url need not. */
static const char *const secret_keys[] = { "token", "secret", "password", "url" };

static const Transport *
find_transport(const char *type)
{
	for (size_t i = 0; i < G_N_ELEMENTS(transports); i++)
		if (g_ascii_strcasecmp(transports[i]->type, type) == 0)
			return transports[i];
	return NULL;
}

json_t *
channel_settings(const Config *config, const char *name)
{
	return json_object_get(config_get(config, "channels"), name);
}

const char *
channel_of_type(const Config *config, const char *type)
{
	const char *name;
	json_t *settings;
	json_object_foreach(config_get(config, "channels"), name, settings)
		if (field_is(settings, "type", type))
			return name;
	return NULL;
}

static const Transport *
transport_of(const Config *config, const char *name)
{
	return find_transport(field_str(channel_settings(config, name), "type") ?: "");
}

const ChatProtocol *
channel_chat(const Config *config, const char *name)
{
	const Transport *transport = transport_of(config, name);
	return transport ? transport->chat : NULL;
}

char *
channel_file_obstacle(const Config *config, const char *name, size_t size, size_t *used)
{
	const Transport *transport = transport_of(config, name);
	return transport ? transport_file_obstacle(transport, size, used) : NULL;
}

static bool
is_secret_name(const char *text)
{
	return g_regex_match_simple("\\A[A-Za-z_][A-Za-z0-9_]{0,99}\\z", text, 0, 0);
}

json_t *
channel_secret_names(const Config *config, const char *name)
{
	const json_t *settings = channel_settings(config, name);
	json_t *names = json_copy(json_object_get(settings, "secrets")) ?: json_array();
	for (size_t i = 0; i < G_N_ELEMENTS(secret_keys); i++) {
		const char *value = field_str(settings, secret_keys[i]);
		if (value && is_secret_name(value))
			strings_add(names, value);
	}
	return names;
}

/* No error quotes a value: it may be a token, pasted where its name belongs. */
static bool
check_secrets(
    const char *name, const Transport *transport, json_t *settings, GError **err)
{
	g_autofree char *open_url = transport->schemes
	    ? g_strdup_printf("\\A(%s)://[^\\s/@]+(/\\S*)?\\z", transport->schemes)
	    : NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(secret_keys); i++) {
		const char *value = field_str(settings, secret_keys[i]);
		bool may_be_open = open_url && g_str_equal(secret_keys[i], "url");
		if (!value || is_secret_name(value) ||
		    (may_be_open &&
		        g_regex_match_simple(open_url, value, G_REGEX_CASELESS, 0)))
			continue;
		if (may_be_open)
			return fail(err, EX_CONFIG,
			    "channels.%s.url: expected a URL (%s) without a password, or the name "
			    "of a secret that holds one",
			    name, transport->schemes);
		return fail(err, EX_CONFIG,
		    "channels.%s.%s: expected a secret's name, not its value; keep that with "
		    "'nightdesk secret set NAME'",
		    name, secret_keys[i]);
	}
	return true;
}

/* Adds to a schema of the section what this channel's type allows. */
static bool
choose_type(const Config *config, const char *name, json_t *schemas, GError **err)
{
	json_t *settings = channel_settings(config, name);
	const Transport *transport = find_transport(field_str(settings, "type") ?: name);
	if (!g_regex_match_simple("\\A[\\w-]{1,64}\\z", name, 0, 0))
		return fail(err, EX_CONFIG,
		    "channels.%s: a channel's name has up to 64 letters, digits, - and _",
		    name);
	if (g_str_equal(name, FILE_CHANNEL))
		return fail(err, EX_CONFIG,
		    "channels.file: is built in, and has no settings; name it under outbox.routes");
	if (!transport)
		return fail(err, EX_CONFIG,
		    "channels.%s.type: expected command, discord, http, matrix, ntfy, slack, smtp or telegram",
		    name);
	field_set_str(settings, "type", transport->type);
	if (transport->chat &&
	    !g_str_equal(channel_of_type(config, transport->type), name))
		return fail(err, EX_CONFIG, "channels.%s: a desk has one %s channel",
		    name, transport->type);

	json_t *schema = json_loads(transport->schema, 0, NULL);
	json_object_set_new(schema, "additionalProperties", json_false());
	json_object_set_new(json_object_get(schema, "properties"), "type", json_object());
	json_object_set_new(schemas, name, schema);
	return check_secrets(name, transport, settings, err);
}

bool
channels_check(Config *config, GError **err)
{
	/* clang-format off */
	static const char outline[] = JSON_TEXT({
		"type": "object",
		"additionalProperties": {"type": "object", "properties": {
			"type": {"type": "string"}, "url": {"type": "string"},
			"token": {"type": "string"}, "secret": {"type": "string"},
			"password": {"type": "string"}}}});
	/* clang-format on */
	if (!config_get(config, "channels"))
		return true;
	if (!yaml_check(config->yaml, "channels", outline, err))
		return false;

	g_autoptr(json_t) schema = json_pack("{s{}}", "properties");
	g_autofree const char **names = json_keys(config_get(config, "channels"));
	for (const char **name = names; *name; name++)
		if (!choose_type(
		        config, *name, json_object_get(schema, "properties"), err))
			return yaml_blame(config->yaml, err);
	g_autofree char *text = json_to_text(schema);
	return yaml_check(config->yaml, "channels", text, err);
}

Sending *
channel_send(const Envelope *envelope, GError **err)
{
	const json_t *settings = channel_settings(envelope->config, envelope->channel);
	if (!settings) {
		fail(err, EX_CONFIG, "there is no such channel in " CONFIG_FILE);
		return NULL;
	}
	g_auto(MessagePart) part = { .envelope = envelope,
		.message = envelope->message,
		.settings = settings,
		.url = field_str(settings, "url") };
	if (part.url && is_secret_name(part.url) &&
	    !message_part_secret(&part, "url", &part.url, err))
		return NULL;

	const Transport *transport = transport_of(envelope->config, envelope->channel);
	bool more = false;
	if (!message_part_cut(&part, transport, &more, err))
		return NULL;
	Sending *sending = g_new(Sending, 1);
	*sending = (Sending){ .http = envelope->http,
		.upload = part.path
		    ? g_bytes_ref(g_array_index(part.files, PartFile, 0).bytes)
		    : NULL,
		.file = g_strdup(part.path),
		.secrets = envelope->secrets,
		.more = more,
		.offer = part.offer,
		.done = envelope->done,
		.data = envelope->data };
	if (!(part.path ? transport->send_file : transport->send)(sending, &part, err))
		g_clear_pointer(&sending, channel_cancel);
	return sending;
}
