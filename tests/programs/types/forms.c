/*
 * Each "want" comment has all that the function after it may be said to touch. What is marked with
 * "?" need not be found; a field may be followed by its kind of access and its global variable.
 */
#include "work.h"

struct node {
	long id;
	char name[48];
	struct node *next;
	struct payload *payload;
};
struct payload {
	int kind;
	double weight;
	long total;
};
struct point {
	int x;
	long gap;
	short y;
};
struct shape {
	long id;
	struct point corner;
	struct {
		long low, pad, high;
	};
	struct point path[5];
};
struct odd {
	long a, b, c, d, e, f, g;
};
struct table {
	long size;
	long keys[16];
	long values[16];
	struct point rest[];
};
struct short_name {
	long id, hits;
	char name[1];
};
struct grid {
	long rows;
	struct {
		int tag;
		int cells[16];
	} row[8];
};
struct variant {
	int tag;
	union {
		double real;
		struct node *node;
		char small;
	} as;
};
struct cell {
	long tag;
	union {
		long index;
		struct cell *next;
	};
};
struct flags {
	long id;
	unsigned kind : 3, depth : 9, live : 1, next : 19;
};
struct link {
	struct link *next;
};
struct task {
	long priority;
	long spare;
	struct link link;
};
struct header {
	long references, kind;
};
struct operations {
	long version;
	struct payload *(*find)(long);
};
struct span {
	struct point *items;
	long count;
};
typedef struct {
	long first;
	long pad;
	long second;
} pair_t;
typedef const volatile pair_t pair_alias;

struct odd odds[1000];
struct payload one, other;
struct node *head;
long scalar;
__thread struct payload mine;

NOINLINE void escape(void *pointer)
{
	__asm__ volatile("" : : "r"(pointer) : "memory");
}
NOINLINE struct payload *lookup(long key)
{
	void *found = (void *)key;
	__asm__("" : "+r"(found));
	return found;
}
NOINLINE void *untyped(long key)
{
	void *found = (void *)key;
	__asm__("" : "+r"(found));
	return found;
}
NOINLINE void consume(struct payload *payload)
{
	escape(payload);
}
INLINE long weigh(const struct payload *payload)
{
	return payload->total;
}

struct fork {
	struct fork *left, *right;
	long spare[5], key;
};

// want: fork.key fork.left? fork.right?
NOINLINE struct fork *either_neighbour(struct fork *at, long key)
{
	for (int i = 0; at && i < 99; i++)
		at = at->key < key ? at->right : at->left;
	return at;
}

// want: node.next/load
NOINLINE struct node *chase(struct node *n, long steps)
{
	while (steps--)
		n = n->next;
	return n;
}

// want: node.next node.payload payload.total/store
NOINLINE void through_members(struct node *n)
{
	n->next->next->payload->total = 1;
}

// want: shape.corner.y shape.high
NOINLINE long nested(struct shape *s)
{
	return s->corner.y + s->high;
}

// want: shape.path.y
NOINLINE long member_array(struct shape *s, long i)
{
	return s->path[i].y;
}

// want: odd.f
NOINLINE long odd_stride(struct odd *all, long i)
{
	return all[i].f;
}

// want: odd.c
NOINLINE long walk_up(struct odd *all, int count)
{
	long sum = 1;
	for (int i = 0; i < count; i++)
		sum = sum * 3 + all[i].c;
	return sum;
}

// want: odd.e
NOINLINE long walk_down(struct odd *all, long count)
{
	long sum = 1;
	while (count--)
		sum = sum * 3 + all[count].e;
	return sum;
}

// want: table.values
NOINLINE long one_before(struct table *t, long i)
{
	return t->values[i - 1];
}

// want: short_name.hits
NOINLINE long one_element_tail(struct short_name *all, long i)
{
	return all[i].hits;
}

// want: table.rest.gap
NOINLINE long flexible(struct table *t, long i)
{
	return t->rest[i].gap;
}

// want: grid.row.cells
NOINLINE int two_indexes(struct grid *g, long i, long j)
{
	return g->row[i].cells[j];
}

// want: variant.as.small
NOINLINE int union_by_size(struct variant *v)
{
	return v->as.small;
}

// want: variant.as.real
NOINLINE double union_by_register(struct variant *v)
{
	return v->as.real * 3;
}

// want: variant.as.node node.id
NOINLINE long union_pointer(struct variant *v)
{
	return v->as.node->id;
}

// want: cell.next
NOINLINE struct cell *union_as_address(struct cell *c, long steps)
{
	while (steps--)
		c = c->next;
	return c;
}

// want: cell.index odd.b
NOINLINE long union_as_index(struct cell *c, struct odd *all)
{
	return all[c->index].b;
}

// want: cell.{index|next}
NOINLINE long union_unknown(struct cell *c)
{
	return c->index;
}

// want: odd.f
NOINLINE long by_remainder(struct odd *all, unsigned long hash, unsigned long count)
{
	return all[hash % count].f;
}

// want: table.values
NOINLINE long two_before(struct table *t, long i)
{
	return t->values[i - 2];
}

// want: odd.a@odds?
NOINLINE long global_far_before(long c)
{
	return odds[c - '0'].a;
}

// want: flags.depth
NOINLINE long bit_field(struct flags *f)
{
	return f->depth;
}

// want: flags.next
NOINLINE long top_bit_field(struct flags *f)
{
	return f->next;
}

// want: flags.live/store flags.live/load?
NOINLINE void set_bit(struct flags *f)
{
	f->live = 1;
}

// want: flags.depth/store flags.depth/load?
NOINLINE void write_bit_field(struct flags *f, unsigned depth)
{
	f->depth = depth;
}

// want: pair_t.second
NOINLINE long through_typedefs(pair_alias *p)
{
	return p->second;
}

// want: odd.d@odds
NOINLINE long global_array(long i)
{
	return odds[i].d;
}

// want: odd.a@odds
NOINLINE long global_one_before(long i)
{
	return odds[i - 1].a;
}

// want: odd.b@odds
NOINLINE long global_walk(void)
{
	long sum = 1;
	for (int i = 0; i < 1000; i++)
		sum = sum * 3 + odds[i].b;
	return sum;
}

// want: node.id
NOINLINE long global_pointer(void)
{
	return head->id;
}

// want: payload.total
NOINLINE long either_global(int which)
{
	return (which ? &one : &other)->total;
}

// want: point.gap@calls
NOINLINE long static_local(void)
{
	static struct point calls;
	escape(&calls);
	return ++calls.gap;
}

// want: payload.total@mine
NOINLINE long thread_local(void)
{
	return mine.total;
}

// want: payload.total/atomic
NOINLINE void atomic(struct payload *p)
{
	__atomic_fetch_add(&p->total, 1, __ATOMIC_SEQ_CST);
}

// want: payload.kind
NOINLINE int call_result(long key)
{
	return lookup(key)->kind + 1;
}

// want: operations.find payload.kind
NOINLINE int indirect_result(struct operations *o)
{
	return o->find(1)->kind + 1;
}

// want: payload.kind
NOINLINE void typed_by_later_use(long key)
{
	void *p = untyped(key);
	((struct payload *)p)->kind = 1;
	consume(p);
	BARRIER();
}

// want: node.payload payload.total
NOINLINE long inlined(struct node *n)
{
	return weigh(n->payload);
}

// want: point.gap
NOINLINE long on_stack(void)
{
	struct point p;
	escape(&p);
	return p.gap;
}

// want: point.y span.*?
NOINLINE long by_value(struct span s)
{
	return s.items[s.count - 1].y;
}

// want: task.priority task.link.next? link.next?
NOINLINE long container(struct link *l)
{
	long sum = 0;
	for (; l; l = l->next) {
		struct task *t = (void *)((char *)l - 16);
		sum += t->priority;
	}
	return sum;
}

// want: node.payload payload.total
NOINLINE long spilled(struct node *n)
{
	struct payload *volatile copy = n->payload;
	escape(0);
	return copy->total;
}

// want: node.next node.payload payload.kind payload.total node.id node.name
NOINLINE long jump_table(struct node *n, unsigned choice)
{
	n = n->next;
	switch (choice) {
	case 0:
		escape(0);
		return n->payload->kind;
	case 1:
		escape(n);
		return n->id;
	case 2:
		return n->payload->total;
	case 3:
		return n->name[3];
	case 4:
		escape(&scalar);
		return n->name[4] * 3;
	case 5:
		return n->id * 5;
	case 6:
		return n->id ^ 9;
	case 7:
		return n->id / 7;
	case 8:
		return n->id % 11;
	case 9:
		return n->name[9] - 4;
	case 10:
		return n->id >> 2;
	case 11:
		return ~n->id;
	}
	return 0;
}

// want:
NOINLINE long paths_disagree(int which, struct odd *a, struct payload *b)
{
	void *p = which ? (void *)a : b;
	__asm__("" : "+r"(p));
	return ((long *)p)[2];
}

// want:
NOINLINE long past_the_header(struct header *h)
{
	return ((long *)h)[3];
}

// want:
NOINLINE long any_offset(struct header *h, long offset)
{
	return *(long *)((char *)h + offset);
}

// want:
NOINLINE struct point *address_only(struct shape *s, long i)
{
	return &s->path[i];
}

int main(void)
{
	escape(odds);
	escape(&head);
	escape(&mine);
	escape(&one);
	escape(&other);
	return 0;
}
