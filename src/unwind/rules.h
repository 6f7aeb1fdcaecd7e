/* How to get from a frame to its caller, for each address, behind a cache. */
#pragma once

#include "base/arena.h"
#include "binary/cfi/cfi.h"
#include "unwind/code.h"

enum rule_kind {
	RULE_CFI, /* also a signal stub's, which is as certain */
	RULE_GO,
	/* These two were worked out from the code or a stack, and their results are checked. */
	RULE_TRACED,
	RULE_FRAME_POINTER,
	/* The rest have no row. */
	RULE_ROOT,
	RULE_UNSTUDIED, /* no table covers the code, and no walk has looked at it yet */
	RULE_NONE,
	/* Go functions without a frame that have moved to the system stack. */
	RULE_GO_SYSTEM_STACK,
	RULE_GO_CALLS_C,
};

/* Interned, and never freed before the cache. */
struct rule {
	enum rule_kind kind;
	/* Only the stack and frame pointers and 8-byte slots are involved: the common case. */
	bool is_simple;
	bool has_frame_record; /* the frame pointer leads to the caller's, and its return address */
	struct cfi_rule return_address, frame_pointer; /* from `row` */
	struct cfi_row row;
};

/* What is known about an address of one version of a process. */
struct site {
	uint64_t address;
	const struct rule *rule;
	uint32_t version;
	uint8_t call; /* enum call_kind: the call that ends with this byte */
	bool has_file, generated;
};

enum { SITE_BITS = 15 };

struct rules {
	struct code_reader code;
	struct site *sites;
	GHashTable *by_binary; /* of struct id_map, from ELF address to rule */
	GHashTable *distinct;
	struct arena arena;
};

void rules_init(struct rules *rules);
void rules_deinit(struct rules *rules);

/* `row` is NULL for the kinds that have none, and for RULE_FRAME_POINTER. */
const struct rule *rules_intern(struct rules *rules, enum rule_kind kind,
				const struct cfi_row *row);

/* Remembers what a walk found out about `address`. */
void rules_learn(struct rules *rules, uint64_t address, const struct rule *rule);

const struct site *rules_fill_site(struct rules *rules, uint64_t address);

static inline struct site *rules_slot(const struct rules *rules, uint64_t address)
{
	uint64_t key = address ^ (uint64_t)rules->code.target->version << 40;
	return &rules->sites[key * 0x9e3779b97f4a7c15U >> (64 - SITE_BITS)];
}

/* NULL if `address` is not in executable memory. The site lasts until the next call. */
static inline const struct site *rules_site(struct rules *rules, uint64_t address)
{
	const struct site *site = rules_slot(rules, address);
	if (G_LIKELY(site->address == address && site->version == rules->code.target->version))
		return site;
	return rules_fill_site(rules, address);
}

/* For Go code, by the tables that its runtime uses; otherwise NULL. */
const struct rule *go_rule(struct rules *rules, struct binary *binary, uint64_t address);
