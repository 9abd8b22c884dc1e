/*
 * version.h - the release.
 */
#pragma once

#define VERSION "0.2.0"
