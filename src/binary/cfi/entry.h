/* The entries of .eh_frame and .debug_frame: common information (CIE) and frame descriptions. */
#pragma once

#include "base/cursor.h"
#include "binary/cfi/cfi.h"

struct frame_section {
	struct section section;
	bool is_eh_frame;
	bool swap;
	uint8_t address_size;
	uint16_t machine;
};

struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_address;
	uint8_t pointer_encoding;
	bool has_augmentation_data, signal_frame;
	struct cursor instructions;
};

/* Cursors keep the section's start, so their offsets are offsets in the section. */
struct fde {
	struct cie cie;
	uint64_t start, end;
	struct cursor instructions;
};

enum { POINTER_OMITTED = 0xff, POINTER_FROM_TABLE_32 = 0x3b };

/* Reads a pointer in one of the DW_EH_PE encodings, from a cursor over `frames`. */
uint64_t cfi_read_pointer(const struct frame_section *frames, struct cursor *cursor,
			  uint8_t encoding);

/* The offset of the entry after the one at `offset`, or 0 if that one is not whole. */
uint64_t cfi_next_entry(const struct frame_section *frames, uint64_t offset);

/* False if the entry at `offset` is a CIE or is damaged. */
bool cfi_read_fde(const struct frame_section *frames, uint64_t offset, struct fde *fde);

/* Runs the instructions of `fde` as far as `address`. */
bool cfi_run(const struct frame_section *frames, const struct fde *fde, uint64_t address,
	     struct cfi_row *row);
