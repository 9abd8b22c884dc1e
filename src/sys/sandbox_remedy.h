/*
 * sandbox_remedy.h - what the owner can do when this system will not start a sandbox.
 */
#pragma once

/* For what bubblewrap wrote on stderr; NULL unless that shows a fault of the system's. */
char *sandbox_remedy(const char *complaint);
