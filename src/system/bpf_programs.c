#include "system/bpf_programs.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "system/bpf_call.h"

#include <linux/btf.h>

enum { MAX_FUNCTIONS = 256, MAX_BTF_SIZE = 64 << 20 }; /* the first is the kernel's limit */

static int open_by_id(enum bpf_cmd command, uint32_t id)
{
	BPF_ATTR(attr);
	attr.start_id = id;
	return bpf_call(command, &attr);
}

static bool read_info(int fd, void *info, uint32_t size)
{
	BPF_ATTR(attr);
	attr.info.bpf_fd = fd;
	attr.info.info_len = size;
	attr.info.info = (uintptr_t)info;
	return fd >= 0 && bpf_call(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

/* Free the data with g_free. */
static struct bytes read_btf(uint32_t id)
{
	AUTO_CLOSE int fd = id ? open_by_id(BPF_BTF_GET_FD_BY_ID, id) : -1;
	struct bpf_btf_info info = {0};
	if (!read_info(fd, &info, sizeof info) || info.btf_size > MAX_BTF_SIZE)
		return (struct bytes){0};
	struct bytes btf = {g_malloc0(info.btf_size), info.btf_size};
	info = (struct bpf_btf_info){.btf = (uintptr_t)btf.data, .btf_size = info.btf_size};
	(void)read_info(fd, &info, sizeof info);
	return btf;
}

/* The name of the type `id`, or "". Types vary in size, so all before it are walked. */
static const char *btf_name(struct bytes btf, uint32_t id)
{
	static const struct {
		uint8_t fixed, per_member;
	} extra[32] = {
		[BTF_KIND_INT] = {4, 0},      [BTF_KIND_ARRAY] = {12, 0},
		[BTF_KIND_STRUCT] = {0, 12},  [BTF_KIND_UNION] = {0, 12},
		[BTF_KIND_ENUM] = {0, 8},     [BTF_KIND_FUNC_PROTO] = {0, 8},
		[BTF_KIND_VAR] = {4, 0},      [BTF_KIND_DATASEC] = {0, 12},
		[BTF_KIND_DECL_TAG] = {4, 0}, [BTF_KIND_ENUM64] = {0, 12},
	};
	struct cursor cursor = cursor_over(btf, false);
	cursor_seek(&cursor, offsetof(struct btf_header, hdr_len));
	uint64_t header_size = cursor_u32(&cursor);
	uint64_t types = header_size + cursor_u32(&cursor);
	cursor_skip(&cursor, 4);
	uint64_t strings = header_size + cursor_u32(&cursor);
	cursor_seek(&cursor, types);
	for (; id > 1 && !cursor.failed; id--) {
		cursor_skip(&cursor, 4);
		uint32_t info = cursor_u32(&cursor);
		cursor_skip(&cursor,
			    4 + extra[BTF_INFO_KIND(info)].fixed +
				    extra[BTF_INFO_KIND(info)].per_member * BTF_INFO_VLEN(info));
	}
	cursor_seek(&cursor, strings + cursor_u32(&cursor));
	return cursor_string(&cursor);
}

static void add_program(struct kernel_layout *layout, const struct kernel_layout *previous, int fd)
{
	uint64_t addresses[MAX_FUNCTIONS] = {0};
	uint32_t sizes[MAX_FUNCTIONS] = {0};
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = {0};
	struct bpf_func_info functions[MAX_FUNCTIONS] = {0};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_ksyms = (uintptr_t)addresses,
		.nr_jited_func_lens = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
		.nr_prog_tags = MAX_FUNCTIONS,
		.prog_tags = (uintptr_t)tags,
		.nr_func_info = MAX_FUNCTIONS,
		.func_info_rec_size = sizeof *functions,
		.func_info = (uintptr_t)functions,
	};
	if (!read_info(fd, &info, sizeof info))
		return;
	struct bytes btf = {0};
	for (size_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS) && addresses[i]; i++) {
		char tag[BUILD_ID_TEXT_SIZE];
		struct build_id tag_id = build_id_from_bytes((struct bytes){tags[i], BPF_TAG_SIZE});
		g_autoptr(GString) name = g_string_new("bpf_prog_");
		g_string_append(name, build_id_to_text(&tag_id, tag));
		const struct kernel_range *known = kernel_layout_find(previous, addresses[i]);
		if (known && g_str_has_prefix(known->name, name->str)) {
			g_string_assign(name, known->name);
		} else {
			btf = btf.data ? btf : read_btf(info.btf_id);
			const char *function = i < info.nr_func_info
						       ? btf_name(btf, functions[i].type_id)
						       : info.name;
			if (*function)
				g_string_append_printf(name, "_%s", function);
		}
		vec_push(&layout->ranges,
			 (struct kernel_range){KERNEL_RANGE_GENERATED, addresses[i],
					       addresses[i] + sizes[i],
					       arena_copy(&layout->names, name->str, name->len)});
	}
	g_free((void *)btf.data);
}

void bpf_programs_add(struct kernel_layout *layout, const struct kernel_layout *previous)
{
	for (uint32_t id = 0;;) {
		BPF_ATTR(attr);
		attr.start_id = id;
		if (bpf_call(BPF_PROG_GET_NEXT_ID, &attr) != 0)
			return;
		id = attr.next_id;
		AUTO_CLOSE int fd = open_by_id(BPF_PROG_GET_FD_BY_ID, id);
		add_program(layout, previous, fd);
	}
}
