kiln-list(1)

# NAME

kiln-list - list the events that this machine has

# SYNOPSIS

*kiln list* [*--json*] [_KIND_...] [_PATTERN_...]

# DESCRIPTION

Prints the names that *kiln record -e* takes here. Hardware and cache events are
listed only if the kernel accepts them for sampling. Standard error says why a
kind has no events.

_KIND_ is *software* (*sw*), *hardware* (*hw*), *cache* (*hwcache*), *pmu*,
*processor* (*pfm*), *probe* or *tracepoint*. _PATTERN_ is part of a name, or a
whole name with shell wildcards. Case is ignored.

# OPTIONS

*--json*
	Print an object whose *events* each have *name*, *kind* and *description*.

# EVENTS

*cycles*, *page-faults*, *L1-dcache-load-misses*
	A generic hardware, software or cache event.

*r*_HEX_
	A raw event of the processor.

_PMU_*/*_TERM_[*=*_VALUE_]*,*...*/*
	An event of a unit in _/sys/bus/event_source/devices_. Any event takes the
	terms *period*, *freq* and *name*, as in *page-faults/period=1/*.

_SYSTEM_*:*_EVENT_
	Tracepoints. Both parts may have wildcards.

*uprobe:*[_FILE_*:*]_FUNCTION_, *uretprobe:*[_FILE_*:*]_FUNCTION_
	Each call of, or return from, a function. _FILE_ is a path, a program in
	*PATH* or a library such as *libc*. The default is the recorded program.

*kprobe:*_FUNCTION_, *kretprobe:*_FUNCTION_
	The same in the kernel.

*mem:*_ADDRESS_[*/*_LENGTH_][*:w*|*:rw*|*:x*]
	Each access to an address. The default is reads and writes of 4 bytes.

*{*_EVENT_*,*...*}*
	A group, whose events are counted at the same times.

Modifiers follow a colon: *u* user, *k* kernel, *h* hypervisor, *G* guest, *H*
host, *I* not idle, *p* to *ppp* precise, *P* as precise as possible, *D*
pinned, *e* exclusive. *S* and *W* are accepted and have no effect.

# EXIT STATUS

1 if a _PATTERN_ is given and no event matches, 2 for wrong usage.

# SEE ALSO

*kiln*(1), *kiln-record*(1), *kiln-doctor*(1)
