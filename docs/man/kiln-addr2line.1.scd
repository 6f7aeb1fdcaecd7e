kiln-addr2line(1)

# NAME

kiln-addr2line - Kiln's symbolizer with the flags and output of GNU addr2line

# SYNOPSIS

*kiln-addr2line* [_OPTION_...] [_ADDRESS_...]

*kiln addr2line* [_OPTION_...] [_ADDRESS_...]

# DESCRIPTION

Prints the file and line of each hexadecimal _ADDRESS_, or of each line of
standard input. It takes names and finds debug data as *kiln-symbolize*(1) does.
What is unknown is *??*. Where a function has several names, it prints the one
that Kiln's reports use.

# OPTIONS

*-e*, *--exe* _BINARY_
	The file to look in. The default is *a.out*.

*-a*, *--addresses*
	Print each address before its answer.

*-f*, *--functions*
	Print function names.

*-i*, *--inlines*
	Also print the places that the code was inlined into.

*-C*, *--demangle*[=_STYLE_]
	Demangle C++ and Rust names. _STYLE_ is ignored.

*-p*, *--pretty-print*
	Print one line for each frame.

*-s*, *--basenames*
	Print file names without their folders.

*-j*, *--section* _NAME_
	Take addresses as offsets in this section.

*--debug-dir* _DIR_, *--symfs* _DIR_
	As in *kiln-symbolize*(1).

*-v*, *-V*, *--version*
	Print the version.

# EXAMPLES

perf runs the *addr2line* that it finds on *PATH*. Kiln acts as one when a link
has that name:

```
ln -s "$(command -v kiln)" ~/.local/bin/addr2line
PATH=~/.local/bin:$PATH perf report --inline
```

# SEE ALSO

*addr2line*(1), *kiln*(1), *kiln-symbolize*(1)
