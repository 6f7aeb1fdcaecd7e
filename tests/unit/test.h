/* TEST(name) { ... } defines a cmocka test. `unit-tests [PATTERN]` runs the ones that match. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) \
	static void name(void **state); \
	static const struct CMUnitTest *const name##_entry \
		__attribute__((used, section("kiln_tests"))) = \
			&(const struct CMUnitTest)cmocka_unit_test(name); \
	static void name(void **state G_GNUC_UNUSED)

#define assert_ok(call) \
	do { \
		struct kiln_error *error_ = (call); \
		if (error_) \
			fail_msg("%s", kiln_error_message(error_)); \
	} while (0)

/* Checks that `error` has `text` in its message, and frees it. */
void assert_error(struct kiln_error *error, const char *text);
