/* Scope cleanup for what g_autofree and g_autoptr do not cover. */
#pragma once

#include <unistd.h>

/* CLEANUP(profile_deinit) struct profile profile; */
#define CLEANUP(function) __attribute__((cleanup(function)))

static inline void close_if_open(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO_CLOSE CLEANUP(close_if_open)
