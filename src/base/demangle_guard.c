#include "base/demangle_guard.h"

#include "base/vec.h"

#include <libiberty/demangle.h>
#include <stdint.h>

/* Each substitution can double the size of a name's tree. */
enum { HARMLESS_SUBSTITUTIONS = 16, LARGEST_TREE = 1 << 20 };

/* For a pack expansion or a sizeof..., libiberty searches all of the tree below it. */
static bool may_search_large_tree(const char *symbol)
{
	size_t substitutions = 0;
	bool has_pack = false;
	for (const char *at = symbol; *at; at++) {
		substitutions += *at == 'S';
		has_pack |= (*at == 'D' && at[1] == 'p') ||
			    (*at == 's' && (at[1] == 'p' || at[1] == 'Z' || at[1] == 'P'));
	}
	return has_pack && substitutions > HARMLESS_SUBSTITUTIONS;
}

static void find_children(const struct demangle_component *node,
			  const struct demangle_component *children[2])
{
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		break;
	case DEMANGLE_COMPONENT_CTOR:
		children[0] = node->u.s_ctor.name;
		break;
	case DEMANGLE_COMPONENT_DTOR:
		children[0] = node->u.s_dtor.name;
		break;
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		children[0] = node->u.s_extended_operator.name;
		break;
	case DEMANGLE_COMPONENT_FIXED_TYPE:
		children[0] = node->u.s_fixed.length;
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		children[0] = node->u.s_unary_num.sub;
		break;
	default:
		children[0] = node->u.s_binary.left;
		children[1] = node->u.s_binary.right;
	}
}

bool cxx_name_is_endless(const char *symbol, int options)
{
	void *nodes = NULL;
	const struct demangle_component *root =
		may_search_large_tree(symbol)
			? cplus_demangle_v3_components(symbol, options, &nodes)
			: NULL;
	if (!root)
		return false;
	/* All nodes are in one array, two for each letter. That tells a child from a new leaf's
	 * data. */
	size_t room = 2 * strlen(symbol) * sizeof *root, size = 0;
	VEC(const struct demangle_component *) open = {0};
	for (vec_push(&open, root); open.count && size < LARGEST_TREE; size++) {
		const struct demangle_component *children[2] = {0};
		find_children(open.items[--open.count], children);
		for (size_t i = 0; i < 2; i++)
			if ((uintptr_t)children[i] - (uintptr_t)nodes < room)
				vec_push(&open, children[i]);
	}
	vec_deinit(&open);
	free(nodes);
	return size == LARGEST_TREE;
}

/*
 * A "G" after "F" or "D" may start a count of lifetimes, or be a letter of an identifier. A "Z" in
 * its place is valid only as the second.
 */
char *rust_name_without_binders(const char *symbol)
{
	char *copy = NULL;
	for (const char *at = symbol + 1; (at = strchr(at, 'G')); at++) {
		if ((at[-1] != 'F' && at[-1] != 'D') || !g_ascii_isalnum(at[1]) ||
		    !g_ascii_isalnum(at[2]) || !g_ascii_isalnum(at[3]))
			continue;
		copy = copy ? copy : g_strdup(symbol);
		copy[at - symbol] = 'Z';
	}
	return copy;
}
