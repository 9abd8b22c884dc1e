/*
 * mail_event.h - which event a mail is, if it is one.
 *
 * Two programs that answer each other's mail never stop. So the desk's own mail is
 * no event, nor is a machine's answer to it; other automatic mail expects no reply;
 * and one address's automatic answers, or bounces, are all one event to dedupe.
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"
#include "extract/extract.h"

/*
 * events_accept(), for base with the mail filled in. Ids, threads and keys start
 * with "prefix:". An answer goes to the thread that waits for it; for other mail, a
 * thread or key that base has stays. Without those, an answer to the desk's own mail
 * joins the thread that wrote it. False if it is dropped.
 */
bool mail_event_accept(
    Desk *desk, const Event *base, const char *prefix, const MailMessage *parsed);
