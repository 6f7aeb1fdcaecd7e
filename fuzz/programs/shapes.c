/* A seed: many kinds of type, variable and frame in little code. It is C and C++, and never runs.
 */
#define KEEP __attribute__((noinline, used))

typedef struct node {
	struct node *next;
	unsigned kind : 3, mark : 9;
	union {
		float real;
		long whole;
	};
	struct {
		short x, y;
	} corners[2][2];
	enum { RED, BLACK } color;
	long (*visit)(const struct node *, long);
	char name[];
} node_t;

node_t *volatile root;
static volatile long table[16];
__thread long depth;
long imported(long);
long walk(const node_t *node, long i);

static inline __attribute__((always_inline)) long weigh(const node_t *node, long i)
{
	return node->mark + node->corners[i & 1][1].y + node->name[i];
}

KEEP long walk(const node_t *node, long i)
{
	static long calls;
	long sum = calls++;
	for (; node; node = node->next)
		sum += weigh(node, i) + node->visit(node, depth++) + table[i & 15];
	return sum;
}

KEEP static long choose(node_t *node, int how)
{
	volatile char *room = (char *)__builtin_alloca(how);
	switch (how) {
	case 0:
		return node->whole;
	case 1:
		return (long)node->real;
	case 2:
		return room[1] + imported(how);
	case 3:
		return walk(node, 1) + 1;
	case 4:
		return __atomic_fetch_add(&node->whole, 1, __ATOMIC_SEQ_CST);
	default:
		return node->color;
	}
}

#ifdef __cplusplus
namespace geo
{
struct Base {
	long id;
};

template <typename T> struct Box : Base {
	T side;
	long Base::*member;
	KEEP T grow(const T &by)
	{
		return side += by + this->*member;
	}
};

Box<int> box;
template struct Box<int>;
} // namespace geo
#endif

int main(int count, char **words)
{
	return (int)choose(root, count) + **words;
}

/* What fuzz_cfi unwinds: frame pointers and return addresses. */
#define FRAME(n) (char *)0x7000000 + 32 * (n), (char *)walk + 16 * (n), 0, (char *)choose + 16 * (n)
__attribute__((section(".stack"), used)) static char *stack[] = {
	FRAME(1), FRAME(2), FRAME(3), FRAME(4), FRAME(5), FRAME(6), FRAME(7), FRAME(8), FRAME(9),
};
