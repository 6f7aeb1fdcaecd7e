kiln-types(1)

# NAME

kiln-types - show which types and fields the time went to

# SYNOPSIS

*kiln types* [_OPTION_...] [_FILE_]

*kiln types* *--binary* _BINARY_ [*--list*] [*--json*]

# DESCRIPTION

Ranks the types and global variables that the samples of _FILE_, which is
*profile.kiln* by default, waited for. For the heaviest types it shows the
layout with holes and cache lines, the loads, stores and atomic operations on
each field, and the source lines that make them. It ends with the share that
was not attributed, by reason.

It needs the x86-64 or arm64 binaries that ran, and their debug info.

# OPTIONS

*--type* _NAME_
	Show only this type, with its whole layout and every source line. _NAME_
	may leave out scopes and template arguments.

*-n*, *--limit* _N_
	List _N_ types and _N_ globals, or all with 0. The default is 15.

*--json*
	Print JSON.

*--binary* _BINARY_
	Read no profile. Say what share of the instructions of _BINARY_ that touch
	data outside the stack get a type.

*--list*
	With *--binary*, also list each instruction that touches memory.

*-i*, *--input* _FILE_
	The profile.

The options that choose samples, find binaries and set colour, width and paging
are those of *kiln-report*(1).

# JSON

*samples*, *weight*
	Of all selected samples.

*fields*
	Each sampled field, heaviest first: *type*, *type_index*, *field* (a dotted
	path), *field_type*, *offset*, *size*, *samples*, *weight*, *load_weight*,
	*store_weight*, *atomic_weight* and *lines*. A bit-field also has
	*bit_offset* and *bit_size*. Samples with no field are in no row.

*types*
	Each with *name*, *size*, where it is declared, its weights, *findings* and
	*layout*, in which a hole's *field* is null.

*globals*
	Each with *name*, *type*, *module*, *size*, *thread_local* and its weights.

*unattributed*
	Counts of samples without a type, by reason.

*cross_check*
	The *samples* whose field follows both from the instruction and from a
	data address, and for how many the two *agreed*.

*notes*
	What is missing from the recording.

# EXAMPLES

```
kiln types
kiln types --type sim::Body --thread 'worker*'
kiln record -e page-faults -- ./server && kiln types
```

# EXIT STATUS

1 if a file cannot be read or *--type* names no sampled type, 2 for wrong usage.

# SEE ALSO

*kiln*(1), *kiln-annotate*(1), *kiln-report*(1)
