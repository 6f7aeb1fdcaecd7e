/* Decodes x86-64 and arm64 code. A decoder is for one thread at a time. */
#pragma once

#include "arch/instruction.h"
#include "base/bytes.h"
#include "base/error.h"

struct decoder {
	const struct convention *convention;
	/* `code` is not empty. What is no instruction comes back as a short one that stops. */
	struct instruction (*decode)(struct decoder *decoder, struct bytes code, uint64_t address);
	/* Appends its assembly text. */
	void (*format)(struct decoder *decoder, struct bytes code, uint64_t address, GString *out);
	void (*destroy)(struct decoder *decoder);
};

/* `machine` is an ELF machine number. */
bool decoder_knows(uint16_t machine);

/* Loads the architecture's library. */
MUST_USE struct kiln_error *decoder_create(uint16_t machine, struct decoder **decoder);
void decoder_destroy(struct decoder *decoder);
typedef struct decoder Decoder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_destroy)

MUST_USE struct kiln_error *x86_decoder_create(struct decoder **decoder);
MUST_USE struct kiln_error *arm64_decoder_create(struct decoder **decoder);
