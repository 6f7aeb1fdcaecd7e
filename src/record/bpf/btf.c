#include "record/bpf/btf.h"

#include "base/cursor.h"
#include "base/vec.h"
#include "system/text_file.h"

#include <errno.h>
#include <linux/btf.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* How many members one search may look at, so that a cycle of unnamed structs ends. */
enum { MOST_STEPS = 100000 };

struct types {
	struct bytes types, strings;
	VEC(uint32_t) starts; /* by type id less one */
};

/* A struct or union, and where it lies in the outermost one. */
struct place {
	uint32_t type, offset;
};

static const char *string_at(const struct types *types, uint32_t offset)
{
	struct cursor cursor = cursor_over(types->strings, false);
	cursor_seek(&cursor, offset);
	return cursor_string(&cursor);
}

/* What follows a type's three words. */
static size_t trailing_size(uint32_t info)
{
	switch (BTF_INFO_KIND(info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return 4;
	case BTF_KIND_ARRAY:
		return 12;
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return (size_t)8 * BTF_INFO_VLEN(info);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case BTF_KIND_ENUM64:
		return (size_t)12 * BTF_INFO_VLEN(info);
	default:
		return 0;
	}
}

/* Also sets each of `ids` to the first struct that has the name in its query. */
static bool index_types(struct types *types, const struct member_query *queries, size_t count,
			uint32_t *ids)
{
	struct cursor cursor = cursor_over(types->types, false);
	while (cursor_left(&cursor)) {
		vec_push(&types->starts, cursor_offset(&cursor));
		uint32_t name = cursor_u32(&cursor), info = cursor_u32(&cursor);
		cursor_skip(&cursor, 4 + trailing_size(info));
		if (BTF_INFO_KIND(info) > BTF_KIND_ENUM64)
			return false;
		const char *text =
			BTF_INFO_KIND(info) == BTF_KIND_STRUCT ? string_at(types, name) : "";
		for (size_t i = 0; *text && i < count; i++)
			if (!ids[i] && g_str_equal(text, queries[i].type))
				ids[i] = types->starts.count;
	}
	return !cursor.failed;
}

/* Moves `place` to its member `name`. */
static bool enter_member(const struct types *types, struct place *place, const char *name)
{
	VEC(struct place) waiting = {0};
	vec_push(&waiting, *place);
	bool found = false;
	for (int steps = 0; waiting.count && !found && steps < MOST_STEPS;) {
		struct place outer = waiting.items[--waiting.count];
		if (!outer.type || outer.type > types->starts.count)
			continue;
		struct cursor cursor = cursor_over(types->types, false);
		cursor_seek(&cursor, types->starts.items[outer.type - 1] + 4);
		uint32_t info = cursor_u32(&cursor), kind = BTF_INFO_KIND(info);
		cursor_u32(&cursor);
		size_t members =
			kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION ? BTF_INFO_VLEN(info) : 0;
		for (; members && !found; members--, steps++) {
			const char *member = string_at(types, cursor_u32(&cursor));
			place->type = cursor_u32(&cursor);
			uint32_t bits = cursor_u32(&cursor);
			place->offset =
				outer.offset +
				(BTF_INFO_KFLAG(info) ? BTF_MEMBER_BIT_OFFSET(bits) : bits) / 8;
			found = g_str_equal(member, name);
			if (!*member)
				vec_push(&waiting, *place);
		}
	}
	vec_deinit(&waiting);
	return found;
}

static struct kiln_error *answer(const struct types *types, const struct member_query *query,
				 uint32_t id)
{
	struct place place = {id, 0};
	g_auto(GStrv) names = g_strsplit(query->path, ".", -1);
	for (char **name = names; *name; name++)
		if (!enter_member(types, &place, *name))
			return error_new(KILN_ERROR_UNSUPPORTED, "struct %s has no member %s",
					 query->type, query->path);
	*query->offset = place.offset;
	return NULL;
}

struct kiln_error *btf_find_members(struct bytes btf, const struct member_query *queries,
				    size_t count)
{
	struct cursor header = cursor_over(btf, false);
	uint16_t magic = cursor_u16(&header);
	cursor_u16(&header); /* version and flags */
	uint64_t body = cursor_u32(&header);
	struct types types = {0};
	struct bytes *sections[] = {&types.types, &types.strings};
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		uint32_t offset = cursor_u32(&header);
		*sections[i] = bytes_slice(btf, body + offset, cursor_u32(&header));
	}
	g_autofree uint32_t *ids = g_new0(uint32_t, count);
	struct kiln_error *error = NULL;
	if (magic != BTF_MAGIC || !index_types(&types, queries, count, ids))
		error = error_new(KILN_ERROR_FORMAT, "not BTF, or of a newer kind");
	for (size_t i = 0; i < count && !error; i++)
		error = answer(&types, &queries[i], ids[i]);
	vec_deinit(&types.starts);
	return error;
}

struct kiln_error *btf_find_kernel_members(const struct member_query *queries, size_t count)
{
	/* Since Linux 6.16 it can be mapped. Reading takes a system call for every page. */
	g_autoptr(GMappedFile) mapped = g_mapped_file_new(KERNEL_BTF, false, NULL);
	size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
	g_autofree char *copy = mapped ? NULL : text_file_read_sized(KERNEL_BTF, &size);
	if (!mapped && !copy)
		return error_errno(errno, "cannot read " KERNEL_BTF);
	struct bytes btf = {(const uint8_t *)(copy ?: g_mapped_file_get_contents(mapped)), size};
	return error_wrap(btf_find_members(btf, queries, count), KERNEL_BTF);
}
