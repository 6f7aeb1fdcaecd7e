kiln-annotate(1)

# NAME

kiln-annotate - show a function's source and machine code

# SYNOPSIS

*kiln annotate* [_OPTION_...] [_FUNCTION_ [_FILE_]]

# DESCRIPTION

Shows the source of _FUNCTION_ with the weight of each line, then its x86-64 or
arm64 code with the weight of each instruction, inlined calls, jump arrows, and
the functions, variables and fields that it uses. _FILE_ is *profile.kiln* by
default.

_FUNCTION_ may leave out scopes and template arguments, or be a part of a name;
the heaviest match is taken. Without it, the function with the most weight of
its own is.

The binary must have the build ID that was recorded. A source file that is newer
than the binary is shown with a warning.

# OPTIONS

*-s*, *--symbol* _FUNCTION_
	The function, if it is not given as an argument.

*--all*
	Also show the cold parts of a long function, and up to 64 of its inlined
	copies rather than 4.

*--no-source*
	Show machine code only.

*--no-asm*
	Show source only.

*--source-map* _FROM_=_TO_
	Look under _TO_ for sources that were built under _FROM_. An empty _FROM_
	stands for relative paths. It may be repeated.

*--json*
	Print *function*, *samples*, *weight*, *lines* and *bodies*. A body's
	*instructions* each have *address*, *text*, *samples*, *weight*,
	*call_weight*, *jump_target* and *frames*, innermost first, and may have
	*symbol*, *field* and *jump*.

*-i*, *--input* _FILE_
	The profile.

The options that choose samples, find binaries and set colour, width and paging
are those of *kiln-report*(1).

# EXAMPLES

```
kiln annotate
kiln annotate parse_header perf.data
kiln annotate --source-map /build/app=$HOME/app Parser::next
```

# EXIT STATUS

1 if the function or its binary is not found, 2 for wrong usage.

# SEE ALSO

*kiln*(1), *kiln-types*(1), *kiln-report*(1), *kiln-view*(1)
