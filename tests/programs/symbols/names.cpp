// Functions that are both inlined and emitted, in the kinds of place that C++ has for them.
volatile long sink;

#define INLINED __attribute__((always_inline)) inline

namespace geo
{
template <typename T> struct Box {
	INLINED void grow(T by)
	{
		sink = sink + by;
	}
};

static INLINED void hidden(long by)
{
	sink = sink * by;
}

namespace
{
struct Private {
	INLINED void touch()
	{
		sink = sink ^ 5;
	}
};
} // namespace

template <typename T> static INLINED void only_inlined(T by)
{
	sink = sink - by;
}

__attribute__((noinline)) void overloaded(int by)
{
	sink = by;
}

__attribute__((noinline)) void overloaded(double by)
{
	sink = (long)by;
}
} // namespace geo

void (geo::Box<unsigned long>::*volatile grow)(unsigned long) = &geo::Box<unsigned long>::grow;
void (*volatile hidden)(long) = geo::hidden;

__attribute__((noinline)) void caller(int n)
{
	geo::Box<unsigned long>().grow(n);
	geo::hidden(n);
	geo::Private().touch();
	geo::only_inlined<unsigned long>(n);
	auto first = [](int by) __attribute__((always_inline)) { sink = sink | by; };
	auto second = [](const char *by) __attribute__((always_inline)) { sink = sink & *by; };
	first(n);
	second("x");
}

int main(int argc, char **)
{
	caller(argc);
	geo::overloaded(argc);
	geo::overloaded(0.5 * argc);
}
