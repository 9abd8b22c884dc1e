/*
 * home.h - whether the store has ever seen the desk's folder.
 */
#pragma once

#include "daemon/desk/desk.h"

/* False until a daemon has been configured with this store. */
bool home_is_known(const Desk *desk);
