#include "web/address.h"

#include <arpa/inet.h>
#include <string.h>

#include <glib.h>

#define IPV4_AT 12

/* IANA's special-purpose registries, and what clouds use as if it were listed there. */
static const char *const reserved[] = {
	"0.0.0.0/8",        /* this host */
	"10.0.0.0/8",       /* private */
	"100.64.0.0/10",    /* carriers' NAT, and VPNs */
	"127.0.0.0/8",      /* loopback */
	"168.63.129.16/32", /* Azure's host agent */
	"169.254.0.0/16",   /* link-local, and clouds' metadata */
	"172.16.0.0/12",    /* private */
	"192.0.0.0/24",     /* protocol assignments */
	"192.0.2.0/24",     /* documentation */
	"192.88.99.0/24",   /* 6to4 relays */
	"192.168.0.0/16",   /* private */
	"198.18.0.0/15",    /* benchmarks */
	"198.51.100.0/24",  /* documentation */
	"203.0.113.0/24",   /* documentation */
	"224.0.0.0/3",      /* multicast, reserved and broadcast */
	"2001::/23",        /* protocol assignments, Teredo among them */
	"2001:db8::/32",    /* documentation */
	"2002::/16",        /* 6to4 */
	"3fff::/20",        /* documentation */
};

static Address
from_ipv4(const void *bytes)
{
	Address address = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
	memcpy(address.s6_addr + IPV4_AT, bytes, sizeof(struct in_addr));
	return address;
}

bool
network_parse(const char *text, Network *network)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	struct in_addr ipv4;
	Address start;
	bool is_ipv4 = parts[0] && inet_pton(AF_INET, parts[0], &ipv4) == 1;
	if (!is_ipv4 && !(parts[0] && inet_pton(AF_INET6, parts[0], &start) == 1))
		return false;

	guint64 most = is_ipv4 ? 32 : 128;
	guint64 bits = most;
	if (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, most, &bits, NULL))
		return false;
	*network =
	    (Network){ is_ipv4 ? from_ipv4(&ipv4) : start, (int)(128 - most + bits) };
	return true;
}

bool
network_has(const Network *network, const Address *address)
{
	for (int bit = 0; bit < network->bits; bit++)
		if ((network->start.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) &
		    (0x80 >> bit % 8))
			return false;
	return true;
}

bool
address_of_socket(const struct sockaddr *socket, Address *address)
{
	if (socket->sa_family == AF_INET)
		*address = from_ipv4(&((const struct sockaddr_in *)socket)->sin_addr);
	else if (socket->sa_family == AF_INET6)
		*address = ((const struct sockaddr_in6 *)socket)->sin6_addr;
	return socket->sa_family == AF_INET || socket->sa_family == AF_INET6;
}

static bool
is_within(const Address *address, const char *text)
{
	Network network;
	return network_parse(text, &network) && network_has(&network, address);
}

bool
address_is_public(const Address *address)
{
	/* NAT64 leads to the IPv4 address in its last bytes. */
	Address real = is_within(address, "64:ff9b::/96")
	    ? from_ipv4(address->s6_addr + IPV4_AT)
	    : *address;
	for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
		if (is_within(&real, reserved[i]))
			return false;
	return is_within(&real, "0.0.0.0/0") || is_within(&real, "2000::/3");
}
