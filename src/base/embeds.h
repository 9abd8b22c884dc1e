/*
 * embeds.h - keep Markdown from loading anything when it is opened.
 *
 * A viewer fetches a remote image unasked, and its URL can carry a secret. So in text
 * that outside content may have steered, one space breaks each such construct:
 *
 *	! [alt](https://host/x.png)      now a link
 *	[name] : https://host/x.png      no longer a definition that an image could use
 *	< img src="https://host/x.png">  no longer a tag
 *
 * Code blocks get no exception, since viewers disagree on where one ends.
 */
#pragma once

/* A copy of text, changed only where it could load something remote. */
char *embeds_disarm(const char *text);
