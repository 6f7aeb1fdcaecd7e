kiln-info(1)

# NAME

kiln-info - say what was recorded

# SYNOPSIS

*kiln info* [*--json*] [_OPTION_...] [_FILE_]

# DESCRIPTION

Prints the command, machine and time of a recording, its events, the modules on
its stacks with their build IDs and symbols, and what it lacks. _FILE_ is
_profile.kiln_ by default, and may be in any format that Kiln reads.

# OPTIONS

*-i*, *--input*=_FILE_
	The same as giving _FILE_.

*--json*
	Print an object. Its *samples* counts sample records over all events, and
	*truncated* those whose stack is not whole; a record of a summed format such
	as pprof stands for many samples. It also has *lost*, *unsampled_ns*,
	*skipped_records*, *cut_short*, *command*, *started*, *duration_ns*, *host*,
	*kernel*, *machine*, *cpus*, *recorder*, *capture*, *processes*, *threads*,
	and the arrays *events*, *modules* and *notes*.

The filters, the text options, *--symfs* and *--debug-dir* are as in
*kiln-report*(1).

# SEE ALSO

*kiln*(1), *kiln-report*(1), *kiln-maps*(1)
