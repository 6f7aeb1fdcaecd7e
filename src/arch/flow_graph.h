/* One function's instructions, and the ways that control takes between them. */
#pragma once

#include "arch/decoder.h"
#include "base/intern.h"

/* A function of more instructions is not analysed. */
enum { MAX_FUNCTION_INSTRUCTIONS = 1 << 20 };

struct code_range {
	uint64_t start, end;
};

/* What the graph needs to know about the binary. */
struct code_image {
	/* From `address` to the end of its segment, or none. */
	struct bytes (*bytes_at)(void *context, uint64_t address);
	/* False if the call is known not to return. */
	bool (*call_returns)(void *context, const struct instruction *call);
	void *context;
};

struct flow_edge {
	uint32_t from, to; /* blocks */
	bool closes_loop;
};

struct flow_block {
	uint32_t first, end;	       /* instructions */
	uint32_t first_out, out_count; /* of `edges` */
	uint32_t first_in, in_count;   /* of `edges_in` */
	uint32_t rank;		       /* its position in `order` */
	bool is_reached;	       /* from the entry */
	bool is_padding;
};

/*
 * The last block is empty. Jumps with unknown targets lead to it, and it leads to each block that
 * nothing else does, which is how the labels of a threaded interpreter are reached.
 */
struct flow_graph {
	VEC(struct instruction) instructions; /* by address */
	VEC(uint32_t) block_of;		      /* for each instruction */
	VEC(struct flow_block) blocks;
	VEC(struct flow_edge) edges, edges_in;
	VEC(uint32_t) order; /* the reached blocks in reverse postorder, then the rest */
	uint32_t entry;	     /* a block */
};

/* The first range starts at the entry. Returns false if there is no code, or too much. */
bool flow_graph_init(struct flow_graph *graph, struct decoder *decoder,
		     const struct code_image *image, const struct code_range *ranges, size_t count);
void flow_graph_deinit(struct flow_graph *graph);

/* The first instruction at or after `address`; the count of instructions if there is none. */
uint32_t flow_graph_seek(const struct flow_graph *graph, uint64_t address);

/* The instruction that holds `address`, or ID_NONE. */
uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address);

enum { FINISHED_NO_ACCESS = ID_NONE, FINISHED_AMBIGUOUS = ID_NONE - 1 };

/* The memory access that had just finished when an interrupt stopped at the instruction `next`. */
uint32_t flow_graph_finished_access(const struct flow_graph *graph,
				    const struct convention *convention, uint32_t next);
