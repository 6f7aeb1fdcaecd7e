/* A selection as the indexes of its samples, for those who look at each sample's instruction. */
#pragma once

#include "analysis/query.h"

typedef VEC(uint32_t) sample_list;

/* The selected samples of the selection's event. Free with vec_deinit. */
static inline sample_list selection_samples(const struct selection *selection)
{
	const struct samples *samples = &selection->profile->samples;
	sample_list list = {0};
	struct cost cost;
	for (uint32_t i = 0; i < samples->count; i++)
		if (samples->event[i] == selection->event && selection_get(selection, i, &cost))
			vec_push(&list, i);
	return list;
}
