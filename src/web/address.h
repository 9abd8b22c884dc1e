/*
 * address.h - IP addresses and networks, and which of them are the public internet.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* An IPv4 address is held as ::ffff:a.b.c.d, so that neither spelling slips by. */
typedef struct in6_addr Address;

typedef struct {
	Address start;
	int bits;
} Network;

/* "10.0.0.0/8", "fd00::/8", or one address. */
bool network_parse(const char *text, Network *network);
bool network_has(const Network *network, const Address *address);

/* False for a socket that is neither IPv4 nor IPv6. */
bool address_of_socket(const struct sockaddr *socket, Address *address);

bool address_is_public(const Address *address);
