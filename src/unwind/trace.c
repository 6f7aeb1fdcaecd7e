#include "unwind/trace.h"

#include <elf.h>

enum {
	MAX_INSTRUCTIONS = 16000,
	MAX_WAITING = 128,
	MAX_STORES = 16,
	MAX_BOUNDARIES = 8,
	VISITED_BITS = 1 << 17
};

/* A value in terms of the registers at the start: base + offset, or the memory there. */
struct value {
	enum { VALUE_UNKNOWN, VALUE_SUM, VALUE_LOADED } kind : 8;
	uint8_t base;
	int32_t offset;
};

struct path {
	uint64_t pc;
	struct value registers[GENERAL_REGISTERS];
	struct {
		struct value address, value;
	} stores[MAX_STORES];
	unsigned store_count;
	struct value sp_after_call;
	/* The stack pointers at return addresses where another function might begin. */
	struct value boundaries[MAX_BOUNDARIES];
	unsigned boundary_count;
};

struct trace {
	struct code_reader *code;
	struct path path;
	/* A ring of those yet to follow. Any call may never return, so fewer calls come first. */
	struct path waiting[MAX_WAITING];
	unsigned first_waiting, waiting_count;
	bool crosses_tables; /* goes on after an indirect jump, as if to the next case of a switch
			      */
	uint8_t visited[VISITED_BITS / 8]; /* by the low bits of an address */
};

static struct value add(struct value value, int64_t amount)
{
	int32_t offset;
	if (!amount)
		return value;
	if (value.kind != VALUE_SUM || __builtin_add_overflow(value.offset, amount, &offset))
		return (struct value){0};
	value.offset = offset;
	return value;
}

static struct value evaluate_sum(const struct path *path, const struct sum *sum)
{
	/* arm64's `mov` has its source as the index. */
	bool is_move = sum->base == NO_REGISTER && sum->scale == 1;
	uint8_t base = is_move ? sum->index : sum->base;
	if (base == NO_REGISTER || (!is_move && sum->index != NO_REGISTER) || sum->segment)
		return (struct value){0};
	return add(path->registers[base], sum->displacement);
}

static bool same_value(struct value a, struct value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value *find_store(struct path *path, struct value address)
{
	for (unsigned i = 0; i < path->store_count; i++)
		if (same_value(path->stores[i].address, address))
			return &path->stores[i].value;
	return NULL;
}

static struct value load(struct path *path, struct value address)
{
	if (address.kind != VALUE_SUM)
		return (struct value){0};
	const struct value *stored = find_store(path, address);
	address.kind = VALUE_LOADED;
	return stored ? *stored : address;
}

/* Only saves of registers matter. The first ones are a prologue's, so later ones may be dropped. */
static void store(struct path *path, struct value address, uint8_t source)
{
	if (address.kind != VALUE_SUM || source == NO_REGISTER)
		return;
	struct value *stored = find_store(path, address);
	if (stored) {
		*stored = path->registers[source];
	} else if (path->store_count < MAX_STORES && path->registers[source].kind) {
		path->stores[path->store_count].address = address;
		path->stores[path->store_count++].value = path->registers[source];
	}
}

static void forget(struct path *path, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctz(registers)] = (struct value){0};
}

static uint32_t scratch_registers(const struct register_layout *layout)
{
	/* x0 to x18 and lr; or all but rbx, rbp, rsp and r12 to r15. */
	return layout->machine == EM_AARCH64 ? 0x4007ffff : 0x0f37;
}

static void execute(struct trace *trace, const struct instruction *in)
{
	struct path *path = &trace->path;
	struct value *registers = path->registers;
	if (trace->code->layout->machine == EM_X86_64 && in->size == 1 &&
	    bytes_start_with(code_bytes(trace->code, in->address), "\xc9", 1)) { /* leave */
		registers[X86_64_RSP] = add(registers[X86_64_RBP], 8);
		registers[X86_64_RBP] = load(path, registers[X86_64_RBP]);
		return;
	}
	struct value sum = evaluate_sum(path, &in->sum), first = {0}, second = {0}, base = {0};
	bool whole_words = in->width == (in->second == NO_REGISTER ? 8 : 16);
	if (in->step && in->sum.base != NO_REGISTER)
		base = add(registers[in->sum.base], in->step);
	if (in->operation == OP_SUM && !in->is_narrow) {
		first = sum;
	} else if (in->operation == OP_LOAD && whole_words) {
		first = load(path, sum);
		second = load(path, add(sum, 8));
	} else if (in->operation == OP_STORE && whole_words) {
		store(path, sum, in->first);
		store(path, add(sum, 8), in->second);
	}
	forget(path, in->written);
	if (base.kind)
		registers[in->sum.base] = base;
	if (first.kind && in->first != NO_REGISTER)
		registers[in->first] = first;
	if (second.kind && in->second != NO_REGISTER)
		registers[in->second] = second;
}

static struct cfi_rule rule_for(struct value value, unsigned number, struct value cfa)
{
	int32_t offset;
	if (value.kind == VALUE_SUM && !value.offset)
		return value.base == number ? (struct cfi_rule){CFI_SAME}
					    : (struct cfi_rule){CFI_IN_REGISTER, value.base};
	if (value.kind == VALUE_LOADED && value.base == cfa.base &&
	    !__builtin_sub_overflow(value.offset, cfa.offset, &offset))
		return (struct cfi_rule){CFI_AT_OFFSET, offset};
	return (struct cfi_rule){CFI_UNDEFINED};
}

static bool is_boundary(const struct path *path, struct value sp)
{
	for (unsigned i = 0; i < path->boundary_count; i++)
		if (same_value(path->boundaries[i], sp))
			return true;
	return false;
}

static void mark_boundary(struct path *path)
{
	if (path->boundary_count < MAX_BOUNDARIES && !is_boundary(path, path->sp_after_call))
		path->boundaries[path->boundary_count++] = path->sp_after_call;
}

/* The path is at a return. */
static bool make_row(struct path *path, const struct register_layout *layout, struct cfi_row *row)
{
	bool pushed = layout->return_address == layout->pc;
	struct value sp = path->registers[layout->sp], cfa = add(sp, pushed ? 8 : 0);
	if (cfa.kind != VALUE_SUM || (cfa.base == layout->sp && cfa.offset < (pushed ? 8 : 0)))
		return false;
	/* The call never returns, and this is the end of the function that follows it. */
	if (is_boundary(path, sp))
		return false;
	*row = (struct cfi_row){
		.cfa_offset = cfa.offset,
		.cfa_register = cfa.base,
		.return_address = layout->return_address,
	};
	for (unsigned number = 0; number < layout->pc; number++)
		if (number != layout->sp)
			row->rules[number] = rule_for(path->registers[number], number, cfa);
	if (pushed)
		row->rules[layout->pc] = rule_for(load(path, sp), layout->pc, cfa);
	return row->rules[layout->return_address].kind != CFI_UNDEFINED;
}

static bool visit(struct trace *trace, uint64_t address)
{
	uint8_t *byte = &trace->visited[address % VISITED_BITS / 8], bit = 1 << address % 8;
	bool is_new = !(*byte & bit);
	*byte |= bit;
	return is_new;
}

/* The path is at a return address. Functions are aligned, and padded with no-ops. */
static void pass_call(struct trace *trace)
{
	struct path *path = &trace->path;
	struct instruction next;
	forget(path, scratch_registers(trace->code->layout));
	path->sp_after_call = path->registers[trace->code->layout->sp];
	if (path->pc % 16 == 0 ||
	    (code_decode(trace->code, path->pc, &next) && next.operation == OP_NOP))
		mark_boundary(path);
}

/* A jump that follows an epilogue is a tail call, and one without a frame may be too. */
static bool cross_table(struct trace *trace)
{
	struct path *path = &trace->path;
	uint8_t number = trace->code->layout->sp;
	struct value sp = path->registers[number];
	if (!trace->crosses_tables || sp.kind != VALUE_SUM || sp.base != number || sp.offset > 0)
		return false;
	path->sp_after_call = sp;
	mark_boundary(path);
	return true;
}

/* Moves the path past `in`. False if it cannot be followed, or has to wait. */
static bool advance(struct trace *trace, const struct instruction *in)
{
	struct path *path = &trace->path;
	path->pc += in->size;
	switch ((enum flow)in->flow) {
	case FLOW_NEXT:
		execute(trace, in);
		/* A prologue begins by lowering the stack pointer. */
		if (path->sp_after_call.kind &&
		    path->registers[trace->code->layout->sp].offset < path->sp_after_call.offset)
			mark_boundary(path);
		return true;
	case FLOW_CALL:
		if (in->target == path->pc) /* it pushes an address and stays */
			return false;
		pass_call(trace);
		if (!trace->waiting_count || trace->waiting_count == MAX_WAITING)
			return true;
		trace->waiting[(trace->first_waiting + trace->waiting_count++) % MAX_WAITING] =
			*path;
		return false;
	case FLOW_BRANCH:
		forget(path, in->written);
		if (trace->waiting_count < MAX_WAITING) {
			struct path *taken = &trace->waiting[--trace->first_waiting % MAX_WAITING];
			*taken = *path;
			taken->pc = in->target;
			trace->waiting_count++;
		}
		return true;
	case FLOW_JUMP:
		if (!in->target)
			return cross_table(trace);
		path->pc = in->target;
		return true;
	case FLOW_STOP:
		break;
	}
	return false;
}

static struct trace *start_trace(struct code_reader *code, uint64_t pc)
{
	struct trace *trace = g_new(struct trace, 1);
	trace->code = code;
	trace->first_waiting = trace->waiting_count = 0;
	memset(trace->visited, 0, sizeof trace->visited);
	trace->path = (struct path){.pc = pc};
	for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
		trace->path.registers[number] = (struct value){VALUE_SUM, (uint8_t)number};
	return trace;
}

uint64_t trace_prologue(struct code_reader *code, uint64_t start, uint64_t pc)
{
	enum { LONGEST_PROLOGUE = 48 };
	g_autofree struct trace *trace = start_trace(code, start);
	const struct value *sp = &trace->path.registers[code->layout->sp],
			   *fp = &trace->path.registers[code->layout->fp];
	int64_t size = 0;
	struct instruction in;
	for (unsigned i = 0;
	     i < LONGEST_PROLOGUE && trace->path.pc != pc &&
	     code_decode(code, trace->path.pc, &in) && in.flow != FLOW_CALL && advance(trace, &in);
	     i++)
		if (sp->kind == VALUE_SUM && fp->kind == VALUE_SUM && sp->base == fp->base)
			size = (int64_t)fp->offset - sp->offset;
	return (uint64_t)MAX(size, 0);
}

/* An indirect jump that compilers use to end a function: in a PLT entry, or after an epilogue. */
static bool is_tail_call(const struct trace *trace, const struct instruction *in)
{
	const struct register_layout *layout = trace->code->layout;
	struct code_region region;
	if (in->flow != FLOW_JUMP || in->target || !code_find(trace->code, in->address, &region) ||
	    !region.binary)
		return false;
	if (layout->machine == EM_AARCH64 ? in->first == 16 || in->first == 17
					  : in->sum.is_pc_relative)
		return true;
	/* An address that was popped is the return address itself. */
	struct value sp = trace->path.registers[layout->sp];
	return sp.base == layout->sp && sp.offset > 0 &&
	       (in->first == NO_REGISTER || trace->path.registers[in->first].kind != VALUE_LOADED ||
		trace->path.registers[in->first].base != layout->sp);
}

static bool find_return(struct code_reader *code, uint64_t pc, bool after_call, bool crosses_tables,
			struct cfi_row *row)
{
	g_autofree struct trace *trace = start_trace(code, pc);
	struct path *path = &trace->path;
	trace->crosses_tables = crosses_tables;
	if (after_call)
		pass_call(trace);
	for (unsigned budget = MAX_INSTRUCTIONS; budget > 0; budget--) {
		struct instruction in;
		if (visit(trace, path->pc) && code_decode(code, path->pc, &in)) {
			if ((code_is_return(code, &in) || is_tail_call(trace, &in)) &&
			    make_row(path, code->layout, row))
				return true;
			if (advance(trace, &in))
				continue;
		}
		if (!trace->waiting_count)
			break;
		*path = trace->waiting[trace->first_waiting++ % MAX_WAITING];
		trace->waiting_count--;
	}
	return false;
}

bool trace_to_return(struct code_reader *code, uint64_t pc, bool after_call, struct cfi_row *row)
{
	struct instruction first;
	if (!code_decode(code, pc, &first))
		return false;
	if (find_return(code, pc, after_call, false, row))
		return true;
	/* Interpreters that runtimes generate jump between pieces that are no one function. */
	struct code_region region;
	return code_find(code, pc, &region) && region.binary &&
	       find_return(code, pc, after_call, true, row) &&
	       row->cfa_register == code->layout->sp;
}
