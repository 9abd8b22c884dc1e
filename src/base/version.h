/*
 * version.h - the release.
 */
#pragma once

#define VERSION "0.1.0"
