#include "arch/flow_graph.h"
#include "base/cleanup.h"
#include "config.h"
#include "test.h"

#include <elf.h>

#if HAVE_DISASSEMBLY
enum { START = 0x1000 };

struct example {
	const char *code; /* x86-64 bytes, or an arm64 word, in hexadecimal */
	const char *text;
	enum memory_use memory;
	unsigned width;
	uint32_t written;
};

static struct bytes parse_code(uint16_t machine, const char *hex, uint8_t *buffer)
{
	size_t size = strlen(hex) / 2;
	for (size_t i = 0; i < size; i++)
		buffer[machine == EM_AARCH64 ? i ^ 3 : i] = g_ascii_xdigit_value(hex[2 * i]) << 4 |
							    g_ascii_xdigit_value(hex[2 * i + 1]);
	return (struct bytes){buffer, size};
}

static void check_examples(uint16_t machine, const struct example *examples, size_t count)
{
	g_autoptr(Decoder) decoder = NULL;
	assert_ok(decoder_create(machine, &decoder));
	for (const struct example *example = examples; example < examples + count; example++) {
		uint8_t buffer[16];
		struct bytes code = parse_code(machine, example->code, buffer);
		struct instruction found = decoder->decode(decoder, code, START);
		g_autoptr(GString) text = g_string_new(NULL);
		decoder->format(decoder, code, START, text);
		assert_string_equal(text->str, example->text);
		if (found.size != code.size || found.memory != example->memory ||
		    found.width != example->width || found.written != example->written)
			fail_msg("%s: use %u, width %u, writes %#x", text->str, found.memory,
				 found.width, found.written);
	}
}

TEST(decoder_tells_x86_accesses_apart)
{
	static const struct example examples[] = {
		{"488b4738", "mov rax, [rdi+0x38]", MEMORY_LOAD, 8, 1},
		{"894708", "mov [rdi+0x8], eax", MEMORY_STORE, 4},
		{"48830701", "add qword ptr [rdi], 0x1", MEMORY_STORE, 8},
		{"803f00", "cmp byte ptr [rdi], 0x0", MEMORY_LOAD, 1},
		{"f0480fc107", "lock xadd [rdi], rax", MEMORY_ATOMIC, 8, 1},
		{"488707", "xchg [rdi], rax", MEMORY_ATOMIC, 8, 1},
		{"62f1fe487f07", "vmovdqu64 zmmword ptr [rdi], zmm0", MEMORY_STORE, 64},
		{"488d4708", "lea rax, [rdi+0x8]", MEMORY_NONE, 0, 1},
		{"0f1f00", "nop [rax], eax", MEMORY_NONE},
		{"48f7f9", "idiv rcx", MEMORY_NONE, 0, 3},
		{"c3", "ret", MEMORY_NONE},
		{"06", ".byte 0x06", MEMORY_NONE},
	};
	check_examples(EM_X86_64, examples, G_N_ELEMENTS(examples));
}

TEST(decoder_tells_arm64_accesses_apart)
{
	static const struct example examples[] = {
		{"f9401c00", "ldr x0, [x0, #0x38]", MEMORY_LOAD, 8, 1},
		{"39000022", "strb w2, [x1]", MEMORY_STORE, 1},
		{"f8408420", "ldr x0, [x1], #8", MEMORY_LOAD, 8, 3},
		{"a9400440", "ldp x0, x1, [x2]", MEMORY_LOAD, 16, 3},
		{"3d800000", "str q0, [x0]", MEMORY_STORE, 16},
		{"4c40a000", "ld1 {v0.16b, v1.16b}, [x0]", MEMORY_LOAD, 32},
		{"c8dffc20", "ldar x0, [x1]", MEMORY_LOAD, 8, 1},
		{"c85f7c20", "ldxr x0, [x1]", MEMORY_ATOMIC, 8, 1},
		{"c8027c20", "stxr w2, x0, [x1]", MEMORY_ATOMIC, 8, 4},
		{"f8e10002", "ldaddal x1, x2, [x0]", MEMORY_ATOMIC, 8, 4},
		{"88e0fc41", "casal w0, w1, [x2]", MEMORY_ATOMIC, 4, 1},
		{"eb01001f", "cmp x0, x1", MEMORY_NONE},
		{"f240001f", "tst x0, #1", MEMORY_NONE},
	};
	check_examples(EM_AARCH64, examples, G_N_ELEMENTS(examples));
}

static struct bytes bytes_at(void *context, uint64_t address)
{
	const struct bytes *all = context;
	return bytes_slice(*all, address - START, all->size - (address - START));
}

static bool always_returns(void *context G_GNUC_UNUSED,
			   const struct instruction *call G_GNUC_UNUSED)
{
	return true;
}

static void build_graph(struct flow_graph *graph, struct decoder *decoder, struct bytes image,
			size_t code_size)
{
	assert_true(flow_graph_init(graph, decoder,
				    &(struct code_image){bytes_at, always_returns, &image},
				    &(struct code_range){START, START + code_size}, 1));
}

static uint32_t finished_before(const char *hex, uint32_t next)
{
	g_autoptr(Decoder) decoder = NULL;
	assert_ok(decoder_create(EM_X86_64, &decoder));
	uint8_t buffer[64];
	struct bytes code = parse_code(EM_X86_64, hex, buffer);
	CLEANUP(flow_graph_deinit) struct flow_graph graph;
	build_graph(&graph, decoder, code, code.size);
	return flow_graph_finished_access(&graph, decoder->convention, next);
}

#define LOAD "488b07"
#define DECREMENT "48ffce"

TEST(flow_graph_finds_the_access_that_just_finished)
{
	assert_int_equal(finished_before(LOAD DECREMENT "c3", 1), 0);
	assert_int_equal(finished_before(LOAD DECREMENT "c3", 0), FINISHED_NO_ACCESS);
	assert_int_equal(finished_before(DECREMENT LOAD "c3", 1), FINISHED_NO_ACCESS);
	/* After call [rdi], the callee's return came last. */
	assert_int_equal(finished_before("ff17c3", 1), FINISHED_NO_ACCESS);
	/* A branch around a load. */
	assert_int_equal(finished_before("7403" LOAD "c3", 2), FINISHED_AMBIGUOUS);
	/* A loop that is entered at its test. */
	assert_int_equal(finished_before("eb03" LOAD DECREMENT "75f8c3", 2), 1);
	/* A load before a loop. */
	assert_int_equal(finished_before(LOAD DECREMENT "75fbc3", 1), FINISHED_AMBIGUOUS);
	/* cmp [rdi], rax retires with its branch, whichever way that goes. */
	assert_int_equal(finished_before("4839077401c3c3", 2), 0);
	assert_int_equal(finished_before("4839077401c3c3", 3), 0);
	/* rep movsb */
	assert_int_equal(finished_before(LOAD "f3a4c3", 1), 1);
}

TEST(flow_graph_follows_a_jump_table_to_its_bound)
{
	g_autoptr(Decoder) decoder = NULL;
	assert_ok(decoder_create(EM_X86_64, &decoder));
	uint8_t buffer[64];
	/* cmp edi, 1; ja; lea rcx, table; movsxd rax, [rcx+rdi*4]; add rax, rcx; jmp rax; 4 rets */
	struct bytes image = parse_code(EM_X86_64,
					"83ff017713488d0d0d000000486304b94801c8ffe0c3c3c3c3"
					"fcfffffffefffffffdffffff",
					buffer);
	CLEANUP(flow_graph_deinit) struct flow_graph graph;
	build_graph(&graph, decoder, image, 25);
	for (uint32_t i = 6; i < 10; i++)
		assert_int_equal(graph.blocks.items[graph.block_of.items[i]].is_reached, i != 7);
}

TEST(flow_graph_of_any_bytes_is_well_formed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(8);
	g_autoptr(GString) text = g_string_new(NULL);
	for (int round = 0; round < 200; round++) {
		g_autoptr(Decoder) decoder = NULL;
		assert_ok(decoder_create(round % 2 ? EM_X86_64 : EM_AARCH64, &decoder));
		uint8_t buffer[1023];
		for (size_t i = 0; i < sizeof buffer; i++)
			buffer[i] = g_rand_int(random);
		struct bytes image = {buffer, sizeof buffer};
		CLEANUP(flow_graph_deinit) struct flow_graph graph;
		build_graph(&graph, decoder, image, image.size);
		uint64_t address = START;
		vec_for_each (at, &graph.instructions) {
			assert_int_equal(at->address, address);
			decoder->format(decoder, bytes_at(&image, address), address,
					g_string_truncate(text, 0));
			assert_true(text->len);
			address += at->size;
		}
		assert_int_equal(address, START + image.size);
		assert_int_equal(graph.order.count, graph.blocks.count);
		vec_for_each (edge, &graph.edges)
			if (graph.blocks.items[edge->from].is_reached)
				assert_int_equal(edge->closes_loop,
						 graph.blocks.items[edge->to].rank <=
							 graph.blocks.items[edge->from].rank);
	}
}
#endif
