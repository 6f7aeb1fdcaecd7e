/*
 * A binary's call frame information: .eh_frame, with or without its index, and .debug_frame.
 * Addresses are ELF addresses. Lookups may come from several threads.
 */
#pragma once

#include "binary/binary.h"

#include <glib.h>

struct cfi;

struct cfi_sections {
	struct section eh_frame, eh_frame_hdr, debug_frame;
	uint16_t machine;
	uint8_t address_size;
	bool swap;
};

/* The binary owns it. Never NULL. .debug_frame is read once an address is not in .eh_frame. */
struct cfi *binary_cfi(struct binary *binary);

struct cfi *cfi_create_from_sections(const struct cfi_sections *sections);
void cfi_destroy(struct cfi *cfi);
typedef struct cfi Cfi;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cfi, cfi_destroy)

/* The code of the entry that holds `address`: a function, or one part of one. */
bool cfi_find_entry(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);

/* Rules for higher register numbers, which are vector registers, are dropped. */
enum { CFI_REGISTERS = 33 };

/* How to find the value that a register had in the caller. */
enum cfi_rule_kind {
	CFI_SAME,
	CFI_UNDEFINED,
	CFI_AT_OFFSET, /* in memory, at the frame address plus `value` */
	CFI_IS_OFFSET,
	CFI_IN_REGISTER,   /* in the register `value` */
	CFI_AT_EXPRESSION, /* in memory; `value` is for cfi_row_expression */
	CFI_IS_EXPRESSION,
};

struct cfi_rule {
	int32_t kind, value;
};

/* The rules at one address. Free of padding, so rows can be compared whole. */
struct cfi_row {
	/* The frame address is a register plus an offset, or the expression at `cfa_offset`. */
	int32_t cfa_offset;
	uint8_t cfa_register;
	bool cfa_is_expression;
	bool signal_frame;	/* the caller was interrupted, and made no call */
	uint8_t return_address; /* the register whose rule gives it */
	struct bytes section;	/* set only if a rule is an expression */
	struct cfi_rule rules[CFI_REGISTERS];
};

/* False if no entry holds `address`, or the entry is damaged. */
bool cfi_find_row(struct cfi *cfi, uint64_t address, struct cfi_row *row);

struct bytes cfi_row_expression(const struct cfi_row *row, int32_t value);
