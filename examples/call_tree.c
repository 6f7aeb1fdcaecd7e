/* call_tree PROFILE: prints the calls that take at least 1% of a profile of any format. */
#include <kiln/kiln.h>

#include <stdio.h>

struct printer {
	const struct kiln_profile *profile;
	uint64_t total;
};

static enum kiln_walk print_node(void *context, const struct kiln_node *node)
{
	const struct printer *printer = context;
	struct kiln_function function;
	double percent = 100.0 * (double)node->total / (double)printer->total;
	if (percent < 1 || !kiln_profile_function(printer->profile, node->address, &function))
		return KILN_WALK_SKIP_CHILDREN;
	printf("%5.1f%%%*s%s\n", percent, (int)node->depth, "", function.name);
	return KILN_WALK_ON;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	struct kiln_profile *profile;
	struct kiln_error *error = kiln_profile_read(argv[1], NULL, &profile);
	if (error) {
		fprintf(stderr, "%s\n", kiln_error_message(error));
		return 1;
	}
	struct kiln_tree *tree =
		kiln_profile_tree(profile, kiln_profile_get_info(profile).default_event);
	struct kiln_node root;
	kiln_tree_node(tree, 0, &root);
	kiln_tree_walk(tree, print_node, &(struct printer){profile, root.total});
	kiln_tree_destroy(tree);
	kiln_profile_destroy(profile);
	return 0;
}
