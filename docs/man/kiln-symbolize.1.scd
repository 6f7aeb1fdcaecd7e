kiln-symbolize(1)

# NAME

kiln-symbolize - turn addresses into source lines, or add names to a profile

# SYNOPSIS

*kiln symbolize* *-e* _BINARY_ [_OPTION_...] [_ADDRESS_|_NAME_...]

*kiln symbolize* *--update* [_OPTION_...] [_FILE_]

# DESCRIPTION

With *-e*, answers each argument or, if there are none, each line of standard
input. It answers all that it has read before it waits for more, so another
program can drive it through a pipe. Blank lines are skipped.

An _ADDRESS_ is hexadecimal, with or without *0x*, as the ELF file has it and
*nm*(1) prints it. A _NAME_ is a symbol, mangled or not, and may be followed by
*+*_OFFSET_, in decimal or with *0x*. A short word such as *add* is a name if the
binary has that symbol.

An answer starts with the address and its symbol, such as *main+0x12* or
*table+0x10*, or *??*. Frames follow, innermost first, then any other addresses
that a name has. An empty line ends it.

With *--update*, looks again for the names and lines that the profile _FILE_
lacks, and replaces the file if it finds any. The default is *profile.kiln*.

# OPTIONS

*-e*, *--exe* _BINARY_
	The program, library, kernel, object file or debug file to look in.

*--json*
	Print each answer as one line of JSON. It has *address* and *frames*, each
	with *function*, *file*, *line* and *column*. What is unknown is null or 0,
	and *frames* is empty outside known code. *symbol* and *offset* are there
	if a symbol holds the address. The answer to a name also has *name* and all
	its *addresses*.

*--update*
	Add names to a profile.

*-o*, *--output* _OUT_
	With *--update*, write to _OUT_ and leave _FILE_ as it is. This is needed
	if _FILE_ is in another tool's format.

*--debug-dir* _DIR_
	Also look for debug files in _DIR_. It may be repeated.

*--symfs* _DIR_
	Look for binaries and debug files under _DIR_ before */*.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	Servers to download missing debug files from.

*DEBUGINFOD_TIMEOUT*
	Seconds to wait for data from them. The default is 10.

*PERF_BUILDID_DIR*
	perf's cache of binaries, in place of *~/.debug*.

# EXIT STATUS

1 if a file cannot be read or, after all answers, if a name was not found. An
address that nothing is known about is no failure. 2 for wrong usage.

# SEE ALSO

*kiln*(1), *kiln-addr2line*(1), *kiln-maps*(1)
