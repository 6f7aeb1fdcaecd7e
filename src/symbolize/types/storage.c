#include "symbolize/types/storage.h"

/* The top of DWARF's stack, while it is a register or an address plus a constant. */
struct evaluation {
	struct storage storage; /* says where the address or value is from */
	uint64_t constant;	/* pushed on top of it, if `has_constant` */
	bool has_constant, is_started;
};

static void push_base(struct evaluation *state, enum storage_kind kind, uint64_t number,
		      uint64_t offset)
{
	bool is_plain = !state->is_started && !state->has_constant && number < UINT8_MAX;
	state->storage = (struct storage){.kind = is_plain ? kind : STORAGE_UNKNOWN,
					  .number = number,
					  .offset = (int64_t)offset};
	state->is_started = true;
}

static void give_up(struct evaluation *state)
{
	state->storage.kind = STORAGE_UNKNOWN;
	state->is_started = true;
}

static void add(struct evaluation *state, uint64_t amount)
{
	state->storage.offset = (int64_t)(state->storage.offset + amount);
}

static bool read_constant(struct storage_reader *reader, uint8_t code, uint64_t *constant)
{
	struct cursor *cursor = &reader->cursor;
	if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		*constant = code - DW_OP_lit0;
	} else if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
		unsigned size = 1U << (code - DW_OP_const1u) / 2, unused = 64 - 8 * size;
		*constant = cursor_uint(cursor, size);
		if ((code - DW_OP_const1u) % 2)
			*constant = (int64_t)(*constant << unused) >> unused;
	} else if (code == DW_OP_constu || code == DW_OP_consts) {
		*constant = cursor_leb(cursor, code == DW_OP_consts);
	} else if (code == DW_OP_constx || code == DW_OP_GNU_const_index) {
		return dwarf_indexed_address(reader->unit, cursor_uleb(cursor), constant);
	} else {
		return false;
	}
	return true;
}

static bool read_base(struct storage_reader *reader, uint8_t code, struct evaluation *state)
{
	struct cursor *cursor = &reader->cursor;
	uint64_t number;
	if (code >= DW_OP_reg0 && code <= DW_OP_reg31) {
		push_base(state, STORAGE_REGISTER, code - DW_OP_reg0, 0);
	} else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		push_base(state, STORAGE_MEMORY, code - DW_OP_breg0, cursor_sleb(cursor));
	} else if (code == DW_OP_regx) {
		push_base(state, STORAGE_REGISTER, cursor_uleb(cursor), 0);
	} else if (code == DW_OP_fbreg) {
		push_base(state, STORAGE_FRAME, 0, cursor_sleb(cursor));
	} else if (code == DW_OP_call_frame_cfa) {
		push_base(state, STORAGE_CFA, 0, 0);
	} else if (code == DW_OP_addr) {
		push_base(state, STORAGE_STATIC, 0,
			  cursor_uint(cursor, reader->unit->address_size));
	} else if (code == DW_OP_addrx || code == DW_OP_GNU_addr_index) {
		if (!dwarf_indexed_address(reader->unit, cursor_uleb(cursor), &number))
			return false;
		push_base(state, STORAGE_STATIC, 0, number);
	} else if (code == DW_OP_entry_value || code == DW_OP_GNU_entry_value) {
		struct cursor inner = cursor_sub(cursor, cursor_uleb(cursor));
		number = cursor_u8(&inner) - (unsigned)DW_OP_reg0;
		push_base(state, number < 32 ? STORAGE_ENTRY : STORAGE_UNKNOWN, number, 0);
	} else {
		return false;
	}
	return true;
}

/* False if the size of the operation is unknown. */
static bool step(struct storage_reader *reader, uint8_t code, struct evaluation *state)
{
	uint64_t constant;
	uint8_t *kind = &state->storage.kind;
	bool had_constant = state->has_constant;
	if (read_constant(reader, code, &constant)) {
		if (had_constant)
			give_up(state);
		state->constant = constant;
		state->has_constant = true;
		return true;
	}
	if (read_base(reader, code, state))
		return true;
	state->has_constant = false;
	if (code == DW_OP_plus_uconst && !had_constant) {
		add(state, cursor_uleb(&reader->cursor));
	} else if ((code == DW_OP_plus || code == DW_OP_minus) && had_constant) {
		add(state, code == DW_OP_plus ? state->constant : -state->constant);
	} else if (code == DW_OP_form_tls_address || code == DW_OP_GNU_push_tls_address) {
		if (had_constant)
			push_base(state, STORAGE_THREAD, 0, state->constant);
		else
			*kind = *kind == STORAGE_STATIC ? STORAGE_THREAD : STORAGE_UNKNOWN;
	} else if (code == DW_OP_stack_value && !had_constant && *kind == STORAGE_MEMORY) {
		*kind = STORAGE_REGISTER;
	} else if (code != DW_OP_stack_value || had_constant || *kind != STORAGE_ENTRY) {
		give_up(state);
		/* These have no operands. */
		return code == DW_OP_stack_value || code == DW_OP_deref ||
		       (code >= DW_OP_abs && code <= DW_OP_xor && code != DW_OP_plus_uconst);
	}
	return true;
}

bool storage_next(struct storage_reader *reader, struct storage *storage)
{
	struct cursor *cursor = &reader->cursor;
	struct evaluation state = {0};
	uint8_t last = 0;
	while (cursor_left(cursor)) {
		uint8_t code = cursor_u8(cursor);
		if (code == DW_OP_piece) {
			state.storage.piece_offset = reader->piece_offset;
			state.storage.piece_size = cursor_uleb(cursor);
			reader->piece_offset += state.storage.piece_size;
			state.is_started = true;
			break;
		}
		if (!step(reader, last = code, &state))
			return false;
	}
	*storage = state.storage;
	if (state.has_constant || (storage->kind == STORAGE_ENTRY && last != DW_OP_stack_value))
		storage->kind = STORAGE_UNKNOWN;
	return state.is_started && !cursor->failed;
}

static uint64_t read_indexed(struct location_list *list)
{
	uint64_t address = 0;
	if (!dwarf_indexed_address(list->unit, cursor_uleb(&list->cursor), &address))
		cursor_fail(&list->cursor);
	return address;
}

/* Returns whether the entry has an expression. The first four kinds are GNU's too. */
static bool read_tagged_entry(struct location_list *list, uint64_t *low, uint64_t *high)
{
	struct cursor *cursor = &list->cursor;
	unsigned size = list->unit->address_size;
	uint8_t kind = cursor_u8(cursor);
	switch (kind) {
	case DW_LLE_base_addressx:
	case DW_LLE_base_address:
		list->base = kind == DW_LLE_base_address ? cursor_uint(cursor, size)
							 : read_indexed(list);
		return false;
	case DW_LLE_startx_endx:
		*low = read_indexed(list);
		*high = read_indexed(list);
		return true;
	case DW_LLE_startx_length:
		*low = read_indexed(list);
		*high = *low + (list->unit->version < 5 ? cursor_u32(cursor) : cursor_uleb(cursor));
		return true;
	case DW_LLE_offset_pair:
		*low = list->base + cursor_uleb(cursor);
		*high = list->base + cursor_uleb(cursor);
		return true;
	case DW_LLE_default_location:
		*low = *high = 0;
		return true;
	case DW_LLE_start_end:
	case DW_LLE_start_length:
		*low = cursor_uint(cursor, size);
		*high = kind == DW_LLE_start_end ? cursor_uint(cursor, size)
						 : *low + cursor_uleb(cursor);
		return true;
	default:
		cursor_fail(cursor);
		return false;
	}
}

static bool read_pair(struct location_list *list, uint64_t *low, uint64_t *high)
{
	unsigned size = list->unit->address_size;
	uint64_t first = cursor_uint(&list->cursor, size),
		 second = cursor_uint(&list->cursor, size);
	if (!first && !second) {
		cursor_fail(&list->cursor);
		return false;
	}
	if (first == (size == 8 ? UINT64_MAX : UINT32_MAX)) {
		list->base = second;
		return false;
	}
	*low = list->base + first;
	*high = list->base + second;
	return true;
}

bool location_list_next(struct location_list *list, uint64_t *low, uint64_t *high,
			struct bytes *expression)
{
	struct cursor *cursor = &list->cursor;
	bool is_modern = list->unit->version >= 5;
	while (!cursor->failed)
		if (is_modern || list->unit->is_split ? read_tagged_entry(list, low, high)
						      : read_pair(list, low, high)) {
			*expression = cursor_bytes(cursor, is_modern ? cursor_uleb(cursor)
								     : cursor_u16(cursor));
			return !cursor->failed;
		}
	return false;
}
