#include "web/endpoint.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"

bool
endpoint_parse(const char *text, Endpoint *endpoint, GError **err)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *host = g_strndup(text, colon ? colon - text : 0);
	g_strstrip(g_strdelimit(host, "[]", ' '));
	bool named = *host && g_ascii_strcasecmp(host, "localhost") != 0;

	guint64 port = 0;
	bool has_port = g_ascii_string_to_unsigned(
	    colon ? colon + 1 : text, 10, 1, 65535, &port, NULL);
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	if (has_port && inet_pton(AF_INET, named ? host : "127.0.0.1", &v4.sin_addr) == 1)
		endpoint->v4 = v4;
	else if (has_port && *text == '[' &&
	    inet_pton(AF_INET6, host, &v6.sin6_addr) == 1)
		endpoint->v6 = v6;
	else
		return fail(err, EX_CONFIG,
		    "'%s' is not an IP address and a port, such as 127.0.0.1:8787", text);
	return true;
}

char *
endpoint_url(const Endpoint *endpoint)
{
	char host[INET6_ADDRSTRLEN] = "127.0.0.1";
	if (endpoint->any.sa_family == AF_INET &&
	    endpoint->v4.sin_addr.s_addr != INADDR_ANY)
		inet_ntop(AF_INET, &endpoint->v4.sin_addr, host, sizeof host);
	if (endpoint->any.sa_family == AF_INET6)
		inet_ntop(AF_INET6,
		    IN6_IS_ADDR_UNSPECIFIED(&endpoint->v6.sin6_addr)
		        ? &in6addr_loopback
		        : &endpoint->v6.sin6_addr,
		    host, sizeof host);
	return g_uri_join(G_URI_FLAGS_NONE, "http", NULL, host,
	    ntohs(endpoint->v4.sin_port), "/", NULL, NULL);
}

bool
endpoint_is_loopback(const Endpoint *endpoint)
{
	if (endpoint->any.sa_family == AF_INET)
		return ntohl(endpoint->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	const struct in6_addr *address = &endpoint->v6.sin6_addr;
	return IN6_IS_ADDR_LOOPBACK(address) ||
	    (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

int
endpoint_listen(const Endpoint *endpoint, GError **err)
{
	sa_family_t family = endpoint->any.sa_family;
	autoclose int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, &endpoint->any,
	        family == AF_INET ? sizeof endpoint->v4 : sizeof endpoint->v6) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return g_steal_fd(&fd);
	fail_errno(err, "listen on port %d", ntohs(endpoint->v4.sin_port));
	return -1;
}
