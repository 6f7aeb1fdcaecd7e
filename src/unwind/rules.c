#include "unwind/rules.h"

#include "base/intern.h"

#include <elf.h>

static guint hash_rule(gconstpointer rule)
{
	return intern_hash(rule, sizeof(struct rule));
}

static gboolean rules_equal(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct rule)) == 0;
}

static void destroy_map(void *map)
{
	id_map_deinit(map);
	g_free(map);
}

void rules_init(struct rules *rules)
{
	*rules = (struct rules){
		.sites = g_new0(struct site, 1 << SITE_BITS),
		.by_binary = g_hash_table_new_full(NULL, NULL, NULL, destroy_map),
		.distinct = g_hash_table_new(hash_rule, rules_equal),
	};
}

void rules_deinit(struct rules *rules)
{
	code_reader_deinit(&rules->code);
	g_free(rules->sites);
	g_hash_table_destroy(rules->by_binary);
	g_hash_table_destroy(rules->distinct);
	arena_deinit(&rules->arena);
}

static struct cfi_row frame_pointer_row(const struct register_layout *layout)
{
	int32_t word = layout->word_size;
	struct cfi_row row = {
		.cfa_offset = 2 * word,
		.cfa_register = layout->fp,
		.return_address = layout->return_address,
	};
	for (unsigned number = 0; number < layout->count; number++)
		row.rules[number].kind = number == layout->sp ? CFI_SAME : CFI_UNDEFINED;
	row.rules[layout->fp] = (struct cfi_rule){CFI_AT_OFFSET, -2 * word};
	row.rules[layout->return_address] = (struct cfi_rule){CFI_AT_OFFSET, -word};
	return row;
}

static void summarize(struct rule *rule, const struct register_layout *layout)
{
	const struct cfi_row *row = &rule->row;
	struct cfi_rule pc = row->rules[row->return_address], fp = row->rules[layout->fp];
	rule->return_address = pc;
	rule->frame_pointer = fp;
	bool is_plain = !row->cfa_is_expression && !row->signal_frame && pc.kind == CFI_AT_OFFSET &&
			row->rules[layout->sp].kind == CFI_SAME;
	rule->is_simple = is_plain && layout->word_size == 8 &&
			  (row->cfa_register == layout->sp || row->cfa_register == layout->fp) &&
			  (fp.kind == CFI_SAME || fp.kind == CFI_AT_OFFSET);
	/* Other x86 code saves rbp in the same place only to use it for data. */
	bool points_at_record =
		rule->kind == RULE_GO || layout->machine == EM_AARCH64 ||
		(row->cfa_register == layout->fp && row->cfa_offset + (int64_t)fp.value == 0);
	rule->has_frame_record = is_plain && points_at_record && fp.kind == CFI_AT_OFFSET &&
				 (int64_t)pc.value - fp.value == layout->word_size;
}

const struct rule *rules_intern(struct rules *rules, enum rule_kind kind, const struct cfi_row *row)
{
	struct rule rule;
	memset(&rule, 0, sizeof rule); /* the padding is hashed too */
	rule.kind = kind;
	if (kind < RULE_ROOT) {
		rule.row = row ? *row : frame_pointer_row(rules->code.layout);
		summarize(&rule, rules->code.layout);
	}
	struct rule *known = g_hash_table_lookup(rules->distinct, &rule);
	if (!known) {
		known = arena_copy(&rules->arena, &rule, sizeof rule);
		g_hash_table_add(rules->distinct, known);
	}
	return known;
}

/* The kernel's struct rt_sigframe, seen from the stack pointer that the handler returns with. */
static const struct rule *signal_rule(struct rules *rules)
{
	enum { X86_64_REGISTERS = 40, ARM64_REGISTERS = 312 };
	static const uint8_t x86_64_slots[] = {13, 12, 14, 11, 9, 8, 10, 15, 0,
					       1,  2,  3,  4,  5, 6, 7,	 16};
	const struct register_layout *layout = rules->code.layout;
	struct cfi_row row = {
		.cfa_register = layout->sp, .signal_frame = true, .return_address = layout->pc};
	for (int number = 0; number < layout->count; number++)
		row.rules[number] = (struct cfi_rule){
			CFI_AT_OFFSET, layout->machine == EM_X86_64
					       ? X86_64_REGISTERS + 8 * x86_64_slots[number]
					       : ARM64_REGISTERS + 8 * number};
	return rules_intern(rules, RULE_CFI, &row);
}

static const struct rule *read_rule(struct rules *rules, const struct code_region *region,
				    uint64_t address)
{
	if (!region->binary)
		return rules_intern(rules, RULE_UNSTUDIED, NULL);
	if (binary_header(region->binary)->machine != rules->code.layout->machine)
		return rules_intern(rules, RULE_NONE, NULL);
	const struct rule *rule = go_rule(rules, region->binary, address - region->bias);
	if (rule)
		return rule;
	struct cfi_row row;
	bool found = cfi_find_row(binary_cfi(region->binary), address - region->bias, &row);
	/* Where arm64's stub has rules, they leave out the interrupted function. */
	if ((!found || row.signal_frame) && code_is_signal_return(&rules->code, address))
		return signal_rule(rules);
	if (!found) {
		bool is_root = code_is_entry_point(&rules->code, address) ||
			       code_starts_thread(&rules->code, address);
		return rules_intern(rules, is_root ? RULE_ROOT : RULE_UNSTUDIED, NULL);
	}
	if (row.rules[row.return_address].kind == CFI_UNDEFINED)
		return rules_intern(rules, RULE_ROOT, NULL);
	return rules_intern(rules, RULE_CFI, &row);
}

/* Where the rule for an address of a file is kept, for all processes that map it. */
static uint64_t *shared_rule(struct rules *rules, const struct code_region *region,
			     uint64_t address)
{
	if (!region->binary ||
	    binary_header(region->binary)->machine != rules->code.layout->machine)
		return NULL;
	struct id_map *map = g_hash_table_lookup(rules->by_binary, region->binary);
	if (!map) {
		map = g_new0(struct id_map, 1);
		g_hash_table_insert(rules->by_binary, region->binary, map);
	}
	return id_map_at(map, address - region->bias);
}

const struct site *rules_fill_site(struct rules *rules, uint64_t address)
{
	struct code_region region;
	if (!code_find(&rules->code, address, &region))
		return NULL;
	uint64_t *shared = shared_rule(rules, &region, address), callee;
	const struct rule *rule = shared ? (const struct rule *)(uintptr_t)*shared : NULL;
	if (!rule)
		rule = read_rule(rules, &region, address);
	if (shared)
		*shared = (uintptr_t)rule;
	struct site *site = rules_slot(rules, address);
	*site = (struct site){
		.address = address,
		.rule = rule,
		.version = rules->code.target->version,
		/* Reading generated code is costly, and most walks can do without it. */
		.call = region.binary ? code_call_before(&rules->code, address + 1, &callee)
				      : CALL_UNKNOWN,
		.has_file = region.binary != NULL,
		.generated = region.generated,
	};
	return site;
}

void rules_learn(struct rules *rules, uint64_t address, const struct rule *rule)
{
	struct code_region region;
	if (!rules_site(rules, address) || !code_find(&rules->code, address, &region))
		return;
	rules_slot(rules, address)->rule = rule;
	uint64_t *shared = shared_rule(rules, &region, address);
	if (shared)
		*shared = (uintptr_t)rule;
}
