#include "arch/decoder.h"

#include "config.h"

#include <elf.h>

bool decoder_knows(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_AARCH64;
}

struct kiln_error *decoder_create(uint16_t machine, struct decoder **decoder)
{
	*decoder = NULL;
	if (!decoder_knows(machine))
		return error_new(KILN_ERROR_UNSUPPORTED, "only x86-64 and arm64 code is decoded");
#if HAVE_DISASSEMBLY
	return machine == EM_X86_64 ? x86_decoder_create(decoder) : arm64_decoder_create(decoder);
#else
	return error_new(KILN_ERROR_UNSUPPORTED, "this build cannot decode instructions; install "
						 "Zydis 4 and Capstone, and build Kiln again");
#endif
}

void decoder_destroy(struct decoder *decoder)
{
	if (decoder)
		decoder->destroy(decoder);
}
