/* Builds a pprof message, adding each string, location, function and mapping on first use. */
#pragma once

#include "base/output.h"
#include "model/profile.h"

struct pprof_encoder {
	const struct profile *profile;
	struct output *output;
	struct z_stream_s *gzip;
	GString *message; /* fields of the profile that have not been compressed yet */
	size_t size;	  /* of those that have */
	GString *row, *line;
	struct string_table strings;
	/* Ids in the message by ids in the profile, or 0. */
	uint32_t *location_ids, *mapping_ids;
	VEC(struct pprof_mapping) mappings;
	VEC(uint32_t) locations;
};

void pprof_encoder_init(struct pprof_encoder *encoder, const struct profile *profile,
			struct output *output);

uint32_t pprof_encoder_string(struct pprof_encoder *encoder, const char *text);
uint32_t pprof_encoder_add_location(struct pprof_encoder *encoder, uint32_t location);

static inline uint32_t pprof_encoder_location(struct pprof_encoder *encoder, uint32_t location)
{
	return encoder->location_ids[location] ?: pprof_encoder_add_location(encoder, location);
}

/* Call it now and then between fields. */
void pprof_encoder_flush_if_full(struct pprof_encoder *encoder);

/* Writes the tables and frees everything. Returns the size before compression. */
size_t pprof_encoder_finish(struct pprof_encoder *encoder);
