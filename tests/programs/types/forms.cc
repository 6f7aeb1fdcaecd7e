/* See forms.c. */
#include "work.h"

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <vector>

namespace sim
{
struct Empty {
};
struct Base : Empty {
	long id;
	long age;
	long spare;
};
struct Tagged {
	long tag;
};
class Body : public Base, public Tagged
{
      public:
	double x[2];
	long partner;
	Body *next;
	long last() const;
};
struct Shape {
	virtual long area() const
	{
		return 0;
	}
	long sides;
};
template <class T> struct Box {
	long count;
	T item;
};
struct Counters {
	long pad;
	std::atomic<long> hits;
	std::unique_ptr<Body> owned;
};
std::array<Body, 100> fixed;
struct Registry {
	static Base first;
};
Base Registry::first;

// want: sim::Body.partner
NOINLINE long Body::last() const
{
	return partner;
}
} // namespace sim
using namespace sim;

// want: sim::Body.age sim::Body.tag
NOINLINE long bases(const Body &body)
{
	return body.age * body.tag;
}

// want: sim::Body.partner std::vector*?
NOINLINE long by_index(const std::vector<Body> &all, long i)
{
	return all[i].partner;
}

// want: sim::Body.partner std::vector*?
NOINLINE long by_range(const std::vector<Body> &all)
{
	long sum = 1;
	for (auto &body : all)
		sum = sum * 3 + body.partner;
	return sum;
}

// want: sim::Base.age std::*?
NOINLINE long in_list(const std::list<Base> &all)
{
	long sum = 1;
	for (auto &base : all)
		sum = sum * 3 + base.age;
	return sum;
}

// want: sim::Base.age std::*?
NOINLINE long in_map(const std::map<long, Base> &all)
{
	long sum = 1;
	for (auto &item : all)
		sum = sum * 3 + item.second.age;
	return sum;
}

// want: sim::Shape.sides
NOINLINE long with_virtuals(Shape *shape)
{
	return shape->sides;
}

// want: sim::Box<sim::Tagged>.item.tag
NOINLINE long in_template(Box<Tagged> &&box)
{
	return box.item.tag;
}

// want: sim::Counters.hits/atomic
NOINLINE void count(Counters &counters)
{
	counters.hits++;
}

// want: sim::Counters.owned sim::Body.next
NOINLINE Body *owner(Counters &counters)
{
	return counters.owned->next;
}

// want: sim::Body.partner@sim::fixed
NOINLINE long in_array(long i)
{
	return fixed[i].partner;
}

// want: sim::Base.age@sim::Registry::first
NOINLINE long static_member()
{
	return Registry::first.age;
}

// want: sim::Body.partner
NOINLINE long downcast(Tagged &tagged)
{
	Body &body = static_cast<Body &>(tagged);
	long sum = 0;
	for (int i = 0; i < 9; i++) {
		sum = sum * 3 + body.partner;
		BARRIER();
	}
	return sum;
}

int main()
{
	Shape shape{};
	return with_virtuals(&shape) + by_index(std::vector<Body>(1), 0) + in_list({{}}) +
	       in_map({{1, {}}});
}
