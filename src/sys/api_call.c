#include "sys/api_call.h"

#include "base/file.h"

static void
fill_form(curl_mime *form, json_t *fields, const json_t *upload, GBytes *file)
{
	const char *name;
	json_t *value;
	json_object_foreach(fields, name, value) {
		g_autofree char *text = json_to_text(value);
		curl_mimepart *part = curl_mime_addpart(form);
		curl_mime_name(part, name);
		curl_mime_data(
		    part, json_string_value(value) ?: text, CURL_ZERO_TERMINATED);
	}
	curl_mimepart *part = curl_mime_addpart(form);
	curl_mime_name(part, field_str(upload, "field"));
	curl_mime_filename(part, field_str(upload, "name"));
	curl_mime_type(part, field_str(upload, "type"));
	curl_mime_data(part, g_bytes_get_data(file, NULL) ?: "", g_bytes_get_size(file));
}

Transfer *
api_call_start(Http *http, const json_t *call, GBytes *file, const HttpRequest *options)
{
	const json_t *upload = json_object_get(call, "upload");
	json_t *fields = json_object_get(call, "body");
	bool is_form = field_str(upload, "field");
	g_autoptr(GBytes) json =
	    fields && !upload ? bytes_take_text(json_to_text(fields)) : NULL;

	HttpRequest request = *options;
	request.url = field_str(call, "url");
	request.method = field_str(call, "method");
	request.body = upload && !is_form ? file : json;
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	if (request.body)
		g_ptr_array_add(headers,
		    http_header_line("Content-Type: ",
		        field_str(upload, "type") ?: "application/json"));
	if (field_str(call, "token"))
		g_ptr_array_add(headers,
		    http_header_line("Authorization: Bearer ", field_str(call, "token")));
	g_ptr_array_add(headers, NULL);
	request.headers = (const char *const *)headers->pdata;

	Transfer *transfer = http_start(http, &request);
	if (is_form)
		fill_form(http_form(transfer), fields, upload, file);
	return transfer;
}

json_t *
api_answer(const HttpResponse *response)
{
	return json_from_outside(response->body->str, response->body->len, NULL);
}

char *
api_failure(const HttpResponse *response)
{
	if (response->error)
		return g_strdup(response->error);
	g_autoptr(json_t) answer = api_answer(response);
	const char *words = field_str(answer, "description") ?: field_str(answer, "error")
	    ?: field_str(json_object_get(answer, "error"), "message");
	return g_strdup_printf(
	    "HTTP %ld%s%s", response->status, words ? ": " : "", words ?: "");
}

bool
api_is_transient(const HttpResponse *response)
{
	long status = response->status;
	if (response->error && status < 300)
		return response->code != CURLE_URL_MALFORMAT &&
		    response->code != CURLE_UNSUPPORTED_PROTOCOL &&
		    response->code != CURLE_FILESIZE_EXCEEDED;
	return status >= 500 || status == 408 || status == 409 || status == 425 ||
	    status == 429;
}
