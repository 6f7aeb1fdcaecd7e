/* What symbolizing made of a module, in words. */
#pragma once

#include "model/profile.h"

static inline const char *symbol_status_text(enum symbol_status status)
{
	static const char *const texts[SYMBOL_STATUSES] = {
		[SYMBOLS_NOT_TRIED] = "not looked up",	   [SYMBOLS_NO_FILE] = "file not found",
		[SYMBOLS_WRONG_FILE] = "another build ID", [SYMBOLS_RESTRICTED] = "no permission",
		[SYMBOLS_STRIPPED] = "stripped",	   [SYMBOLS_NAMES] = "names",
		[SYMBOLS_LINES] = "names and lines",
	};
	return texts[status];
}
