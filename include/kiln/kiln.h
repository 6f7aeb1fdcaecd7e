/*
 * libkiln: Kiln's recorder, symbolizer and profiles, for other programs.
 *
 * Ownership. The caller owns each handle and error that it is given, and frees it with the
 * matching _destroy or _free, which accepts NULL. Arguments are borrowed for the length of the
 * call unless a comment says otherwise. Strings in results belong to the handle that gave them.
 *
 * Threads. Different handles are independent. One handle is for one thread at a time, except that
 * functions that take it as const may run together, and where a comment says otherwise.
 *
 * The library prints nothing and does not exit, but it aborts when out of memory. Names come from
 * profiled programs: they are any bytes, so escape them before showing them.
 */
#ifndef KILN_KILN_H
#define KILN_KILN_H

#include <kiln/error.h>
#include <kiln/maps.h>
#include <kiln/profile.h>
#include <kiln/recording.h>
#include <kiln/snapshot.h>
#include <kiln/symbolizer.h>
#include <kiln/tree.h>

KILN_BEGIN_DECLARATIONS

/* Such as "0.1.0". */
KILN_API const char *kiln_version(void);

KILN_END_DECLARATIONS

#endif
