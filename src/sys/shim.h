/*
 * shim.h - what nightdesk-shim and spawn.c say to each other.
 *
 *	nightdesk-shim MEMORY PORT PROGRAM [ARGUMENT...]
 *
 * They share a socket of packets. The shim sends reports; we send nothing, and
 * the end of our side, by choice or by death, tells it to end the program.
 */
#pragma once

#include <sys/socket.h>

#define SHIM_FD 3

typedef enum {
	SHIM_STARTING, /* carries the listening socket, unless PORT is 0 */
	SHIM_FAILED,   /* the program did not start; value is errno */
	SHIM_ENDED,    /* by itself; value is its wait status */
} ShimStatus;

typedef struct {
	ShimStatus status;
	int value;
} ShimReport;

/* Room for one descriptor beside a report. */
typedef union {
	char room[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
} ShimRights;
