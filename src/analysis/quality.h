/* What a reader must know before trusting a profile, as data that each view shows in its way. */
#pragma once

#include "analysis/query.h"

enum quality_kind {
	QUALITY_CUT_SHORT,
	QUALITY_LOST,
	QUALITY_TRUNCATED,
	QUALITY_UNSAMPLED,
	QUALITY_NO_SYMBOLS,
	QUALITY_SKIPPED,
	QUALITY_NOTE, /* one of the profile's own notes */
};

/* The texts are sentences that may quote untrusted names. */
struct quality_note {
	enum quality_kind kind;
	char *message;
	char *remedy; /* or NULL */
	double share; /* how much of the profile it touches, from 0 to 1; 0 if unknown */
};

struct quality {
	VEC(struct quality_note) notes;
	uint64_t truncated; /* selected samples whose stack is not whole */
};

void quality_init(struct quality *quality, const struct selection *selection);
void quality_deinit(struct quality *quality);

/* For JSON: "lost", "no_symbols" and so on. */
const char *quality_kind_name(enum quality_kind kind);
