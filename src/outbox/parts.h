/*
 * parts.h - cut a message into the parts that one channel is sent.
 *
 * Its text comes first, in as many parts as that takes, and then a part for each file. A
 * file that the channel cannot carry gets a line under the text, which says where it is.
 */
#pragma once

#include "outbox/transport.h"

/*
 * Fills in part for its envelope, and sets *more if further parts follow. False if a file
 * of this part cannot be sent. Call message_part_clear() in either case.
 */
bool message_part_cut(
    MessagePart *part, const Transport *transport, bool *more, GError **err);
void message_part_clear(MessagePart *part);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MessagePart, message_part_clear)

/*
 * Why the transport cannot carry a file of this size, as the end of a sentence; or NULL.
 * *used is what the message's files before it have taken, from 0.
 */
char *transport_file_obstacle(const Transport *transport, size_t size, size_t *used);
