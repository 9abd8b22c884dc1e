/*
 * smtp.c - the channel that is a mail.
 *
 * A message's words appear only in the subject, encoded unless they are plain, and
 * in the body, as base64. So none of them can become a header.
 */
#include <string.h>

#include "base/text.h"
#include "outbox/transport.h"

#define WORD_BYTES 39 /* so that an encoded word fits on the subject's first line */
#define LINE_BYTES 57
#define BOUNDARY "=_part" /* which no line of base64 can hold */

static void
append_subject(GString *mail, const MessagePart *part)
{
	const char *text = part->message->text;
	text += strspn(text, "# \t\n");
	g_autofree char *first = g_strndup(text, strcspn(text, "\n"));
	g_autofree char *line = text_line(first, 70), *title = message_part_title(part);
	g_autofree char *subject = g_strconcat(title, ": ", line, NULL);

	g_string_append(mail, "Subject:");
	if (g_str_is_ascii(subject) && !strstr(subject, "=?")) {
		g_string_append_printf(mail, " %s\r\n", subject);
		return;
	}
	for (const char *start = subject, *end; *start; start = end) {
		g_utf8_validate_len(start, strnlen(start, WORD_BYTES), &end);
		g_autofree char *word =
		    g_base64_encode((const guchar *)start, end - start);
		g_string_append_printf(mail, " =?UTF-8?B?%s?=\r\n", word);
	}
}

/* The last headers of a part, and its body. */
static void
append_base64(GString *mail, const char *type, const guchar *bytes, size_t size)
{
	g_string_append_printf(
	    mail, "Content-Type: %s\r\nContent-Transfer-Encoding: base64\r\n\r\n", type);
	for (size_t at = 0; at < size; at += LINE_BYTES) {
		g_autofree char *line =
		    g_base64_encode(bytes + at, MIN(size - at, LINE_BYTES));
		g_string_append(g_string_append(mail, line), "\r\n");
	}
}

static void
append_body(GString *mail, const MessagePart *part)
{
	g_auto(GStrv) lines = g_strsplit(part->text, "\n", -1);
	g_autofree char *body = g_strjoinv("\r\n", lines);
	if (part->files->len)
		g_string_append(mail,
		    "Content-Type: multipart/mixed; boundary=\"" BOUNDARY
		    "\"\r\n\r\n--" BOUNDARY "\r\n");
	append_base64(
	    mail, "text/plain; charset=UTF-8", (const guchar *)body, strlen(body));
	for (guint i = 0; i < part->files->len; i++) {
		const PartFile *file = &g_array_index(part->files, PartFile, i);
		g_autofree char *name = g_uri_escape_string(file->name, NULL, FALSE);
		g_string_append_printf(mail,
		    "--" BOUNDARY
		    "\r\nContent-Disposition: attachment;\r\n filename*=UTF-8''%s\r\n",
		    name);
		append_base64(mail, file->type, g_bytes_get_data(file->bytes, NULL),
		    g_bytes_get_size(file->bytes));
	}
	if (part->files->len)
		g_string_append(mail, "--" BOUNDARY "--\r\n");
}

static GBytes *
compose(const MessagePart *part)
{
	const Message *message = part->message;
	const char *from = field_str(part->settings, "from");
	g_autofree char *to =
	    strings_join(json_object_get(part->settings, "to"), ",\r\n ");
	g_autofree char *date = time_format_as(
	    message->time, part->envelope->config->zone, "%a, %d %b %Y %T %z");

	GString *mail = g_string_new(NULL);
	g_string_append_printf(mail,
	    "Date: %s\r\n"
	    "From: nightdesk <%s>\r\n"
	    "To: %s\r\n"
	    "Message-ID: <%s" LETTER_OWN_MARK "%s>\r\n"
	    "Auto-Submitted: auto-generated\r\n"
	    "%s",
	    date, from, to, message->id, strchr(from, '@') + 1,
	    message->priority == PRIORITY_HIGH ? "Importance: high\r\n" : "");
	append_subject(mail, part);
	g_string_append(mail, "MIME-Version: 1.0\r\n");
	append_body(mail, part);
	return g_string_free_to_bytes(mail);
}

static size_t
upload(char *buffer, G_GNUC_UNUSED size_t one, size_t room, void *data)
{
	Sending *sending = data;
	g_autoptr(GBytes) left = sending->upload;
	size_t size = g_bytes_get_size(left), taken = MIN(size, room);
	if (taken)
		memcpy(buffer, g_bytes_get_data(left, NULL), taken);
	sending->upload = g_bytes_new_from_bytes(left, taken, size - taken);
	return taken;
}

static void
setup(CURL *easy, void *data)
{
	Sending *sending = data;
	const MessagePart *part = sending->part;
	const json_t *settings = part->settings;
	const json_t *to = json_object_get(settings, "to");
	const json_t *tls = json_object_get(settings, "tls");
	for (size_t i = 0; i < json_array_size(to); i++)
		sending->recipients = curl_slist_append(
		    sending->recipients, json_string_value(json_array_get(to, i)));
	bool secure = tls ? json_is_true(tls) : !http_is_loopback(part->url);

	curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
	curl_easy_setopt(
	    easy, CURLOPT_USE_SSL, (long)(secure ? CURLUSESSL_ALL : CURLUSESSL_NONE));
	curl_easy_setopt(easy, CURLOPT_MAIL_FROM, field_str(settings, "from"));
	curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, sending->recipients);
	curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
	curl_easy_setopt(easy, CURLOPT_READFUNCTION, upload);
	curl_easy_setopt(easy, CURLOPT_READDATA, sending);
	if (field_str(settings, "ca")) {
		g_autofree char *path =
		    sandbox_expand(part->envelope->desk, field_str(settings, "ca"));
		curl_easy_setopt(easy, CURLOPT_CAINFO, path);
	}
	const char *password = NULL;
	if (message_part_secret(part, "password", &password, NULL) && password) {
		curl_easy_setopt(easy, CURLOPT_USERNAME,
		    field_str(settings, "user") ?: field_str(settings, "from"));
		curl_easy_setopt(easy, CURLOPT_PASSWORD, password);
	}
}

static SendStatus
send_status(const Sending *sending, const HttpResponse *response)
{
	if (!response->error)
		return SEND_DELIVERED;
	if (response->status >= 400)
		return response->status >= 500 ? SEND_REFUSED : SEND_LATER;
	if (response->code == CURLE_USE_SSL_FAILED ||
	    response->code == CURLE_LOGIN_DENIED ||
	    response->code == CURLE_URL_MALFORMAT ||
	    response->code == CURLE_UNSUPPORTED_PROTOCOL)
		return SEND_REFUSED;
	return g_bytes_get_size(sending->upload) ? SEND_LATER : SEND_UNKNOWN;
}

static void
ended(const HttpResponse *response, void *sending)
{
	g_autofree char *reason = response->status >= 400
	    ? g_strdup_printf("SMTP %ld: %s", response->status, response->error)
	    : g_strdup(response->error);
	sending_finish(sending,
	    (Receipt){ .status = send_status(sending, response), .reason = reason });
}

static bool
send_mail(Sending *sending, const MessagePart *part, GError **err)
{
	const char *password;
	if (!message_part_secret(part, "password", &password, err))
		return false;
	sending->upload = compose(part);
	sending->part = part;
	sending->transfer = http_start(part->envelope->http,
	    &(HttpRequest){ .url = part->url,
	        .timeout = sending_timeout(sending),
	        .setup = setup,
	        .done = ended,
	        .data = sending });
	sending->part = NULL;
	return true;
}

/* clang-format off */
const Transport smtp_transport = {
	.type = "smtp",
	.schema = JSON_TEXT({"required": ["url", "from", "to"], "properties": {
		"url": {}, "password": {},
		"user": {"type": "string"},
		"tls": {"type": "boolean"},
		"ca": {"type": "string", "minLength": 1},
		"from": {"type": "string", "pattern": "^[A-Za-z0-9.+_=%'-]+@[A-Za-z0-9.-]+\\z"},
		"to": {"type": "array", "minItems": 1, "maxItems": 50, "items":
			{"type": "string", "pattern": "^[A-Za-z0-9.+_=%'-]+@[A-Za-z0-9.-]+\\z"}}}}),
	.schemes = "smtps|smtp",
	.file_limit = 18 * MB, /* as base64, within the 25 MB that most servers take */
	.attaches = true,
	.send = send_mail,
};
/* clang-format on */
