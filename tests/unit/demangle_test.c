#include "base/demangle.h"
#include "test.h"

#include <string.h>

static void check(const char *symbol, const char *wanted, const char *wanted_signature)
{
	g_autoptr(GString) name = g_string_new(NULL), signature = g_string_new(NULL);
	demangle_function(name, signature, symbol);
	assert_string_equal(name->str, wanted);
	assert_string_equal(signature->str, wanted_signature);
}

TEST(demangle_drops_suffixes_of_c_names)
{
	check("parse.isra.0.cold", "parse", "");
	check("parse.lto_priv.12.constprop.3", "parse", "");
	check("parse.llvm.1234567890123", "parse", "");
	check("nested.0", "nested", "");
	check("memcpy@@GLIBC_2.14", "memcpy", "");
	check("__GI__IO_puts", "_IO_puts", "");
	check("puts@plt", "puts@plt", "");
	check("main._omp_fn.0", "main._omp_fn.0", "");
	check("_RAISE_ERROR", "_RAISE_ERROR", "");
}

TEST(demangle_leaves_go_names)
{
	check("runtime.init.0", "runtime.init.0", "");
	check("main.(*Server).part", "main.(*Server).part", "");
	check("main.main.func1.2", "main.main.func1.2", "");
}

TEST(demangle_splits_cxx_names_from_signatures)
{
	check("_ZNK1a1B4sizeEi.cold", "a::B::size", "(int) const");
	check("_Z3maxIiET_S0_S0_", "max<int>", "(int, int)");
	check("_ZN1AclEv", "A::operator()", "()");
	check("_ZN1AlsEi", "A::operator<<", "(int)");
	check("_Z4nameB5cxx11v", "name", "()");
	check("_Z5applyPFviE", "apply", "(void (*)(int))");
	check("_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f", "()");
	check("_ZZNK1A1fEiENKUlcE_clEc", "A::f::{lambda(char)#1}::operator()", "(char) const");
	check("_Z1fI8._anon_1EvT_.resume", "f<._anon_1>", "(._anon_1)");
	check("_Z1fv._omp_fn.1", "f._omp_fn.1", "()");
	check("_Znwm@plt", "operator new@plt", "(unsigned long)");
}

TEST(demangle_drops_rust_hashes)
{
	check("_ZN4core3fmt5write17h0123456789abcdefE.llvm.77", "core::fmt::write", "");
	check("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar", "");
	check("core::fmt::write::h0123456789abcdef", "core::fmt::write", "");
}

TEST(demangle_takes_names_that_only_look_endless)
{
	check("_RNvC7mycrate9DGEMM_run", "mycrate::DGEMM_run", "");
	check("_Z17SSSSSSSSSSSSSSSSSIJicEEvDpT_", "SSSSSSSSSSSSSSSSS<int, char>", "(int, char)");
}

TEST(demangle_shortens_what_another_tool_demangled)
{
	check("a::B::size(int) const [clone .cold]", "a::B::size", "(int) const");
	check("std::pair<int, int> n::max<int, char>(int)", "n::max<int, char>", "(int)");
	check("A::operator()", "A::operator()", "");
}

/* Each step doubles the length of the name. */
TEST(demangle_refuses_a_name_that_explodes)
{
	g_autoptr(GString) symbol = g_string_new("_Z1fI1a1pIS0_S0_E");
	for (const char *id = "23456789ABCDEFGHIJKLMNOP"; *id; id++)
		g_string_append_printf(symbol, "S1_IS%c_S%c_E", *id, *id);
	g_string_append(symbol, "Evv");
	check(symbol->str, symbol->str, "");
}
