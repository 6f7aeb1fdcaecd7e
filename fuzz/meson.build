# `make fuzz` builds it, with clang and a library that is instrumented for it.
executable('kiln-fuzz', 'binaries.c', 'kiln.c', 'main.c', 'names.c', 'profiles.c',
  dependencies: core_dependency,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
