#include "tools/ca_bundle.h"

#include <string.h>
#include <unistd.h>

#include <curl/curl.h>

#include "sys/sandbox.h"
#include "tools/hosts.h"

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

/* Only the certificates: a PEM file may hold a private key too. */
static void
append_certificates(GString *bundle, const char *path)
{
	g_autofree char *text = NULL;
	if (!path || !g_file_get_contents(path, &text, NULL, NULL))
		return;
	for (const char *start, *end = text;
	     (start = strstr(end, BEGIN)) && (end = strstr(start, END));)
		g_string_append(
		    g_string_append_len(bundle, start, end - start), END "\n");
}

char *
ca_bundle_write(const Tool *tool)
{
	g_autoptr(GString) bundle = g_string_new(NULL);
	for (guint i = 0; i < tool->hosts->len; i++) {
		const Host *host = tool->hosts->pdata[i];
		g_autofree char *ca =
		    host->ca ? sandbox_expand(tool->dir, host->ca) : NULL;
		append_certificates(bundle, ca);
	}
	const char *ours = g_getenv("SSL_CERT_FILE");
	if (!bundle->len && !ours)
		return NULL;
	append_certificates(bundle, ours ?: curl_version_info(CURLVERSION_NOW)->cainfo);

	char *path = NULL;
	int fd = g_file_open_tmp("nightdesk-ca-XXXXXX.pem", &path, NULL);
	if (fd < 0)
		return NULL;
	if (write(fd, bundle->str, bundle->len) != (ssize_t)bundle->len) {
		unlink(path);
		g_clear_pointer(&path, g_free);
	}
	close(fd);
	return path;
}
