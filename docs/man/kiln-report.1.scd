kiln-report(1)

# NAME

kiln-report - show where the time went

# SYNOPSIS

*kiln report* [*--tree*] [*--callers* _FN_] [*--sort* _KEYS_] [*--json*] [_OPTION_...] [_FILE_]

# DESCRIPTION

Prints one screen of functions by self and total weight, and then what the
profile lacks, with the remedy. _FILE_ is _profile.kiln_ by default, may be in
any format that Kiln reads, and is standard input for *-*.

Self is the weight of samples taken in a function. Total is that of samples with
the function anywhere on the stack, each counted once.

# OPTIONS

*-i*, *--input*=_FILE_
	The same as giving _FILE_.

*--tree*
	Show the call tree from the roots down.

*-G*, *--inverted*
	Show the tree from the sampled functions up.

*--callers*=_FN_
	Show a function's callers and callees, merged over every place it appears;
	with *--tree*, at all depths. Template arguments and leading scopes may be
	left out of _FN_.

*-s*, *--sort*=_KEYS_
	Group by a list of *function*, *module*, *file*, *line*, *address*,
	*process*, *thread*, *comm* (the thread's name), *cgroup*, *cpu*, *state*,
	*data* (the data address), *label* and *label:*_KEY_. *event* gives a report
	for each event. *total* orders by total weight in place of *self*. perf's
	*symbol*, *dso*, *srcfile*, *srcline*, *pid* and *tid* work too.

*--children*
	Order by total weight.

*--all*
	Show every row.

*--limit*=_ROWS_
	Show this many rows of a table.

*--percent-limit*=_N_%
	Leave out what is lighter. A tree in text has 0.5% by default.

*-n*, *--show-nr-samples*
	Add a column of sample counts.

*--no-inline*
	Count inlined code as the function that it is in.

*--json*
	Print JSON, with every row unless a limit is given.

*--symfs*=_DIR_
	Look for the binaries of another tool's recording under _DIR_.

*--debug-dir*=_DIR_
	Also look for debug files in _DIR_. May be repeated.

## Filters

A sample must pass each. A _LIST_ has commas between alternatives, and names in
it may have the wildcards \* and ?. A repeated option adds alternatives.

*-e*, *--event*=_NAME_
	Use this event's samples.

*-p*, *--process*, *--pid*=_LIST_
	Only these processes, by name or id.

*-t*, *--thread*, *--tid*, *--comms*=_LIST_
	Only these threads, by name or id.

*-C*, *--cpu*=_LIST_
	Only these CPUs, such as *0,2-3*.

*-d*, *--module*, *--dsos*=_LIST_
	Only samples whose innermost frame is in these modules, by name or path.

*--cgroup*=_LIST_
	Only these cgroups and those below them, by path or by a part such as
	*nginx.service*.

*--label*=_LIST_
	Only samples with these labels, each _KEY_=_VALUE_. Every key must match.

*--time*=_FROM_,_TO_
	Only this part, from the start of the recording. Each end is in seconds, has
	one of the units *s*, *ms*, *us*, *ns* and *%*, or is left out.

*--state*=_LIST_
	Only *running*, *runnable* or *blocked* time of a wall-clock profile.

*--focus*=_REGEX_
	Only stacks with a function that matches.

*--ignore*=_REGEX_
	No stacks with a function that matches.

## Text

*--full-names*
	Show whole names on a terminal, as in a pipe.

*--width*=_COLUMNS_
	Shorten names to fit this width.

*--color*=_WHEN_
	*always*, *never*, or *auto* for a terminal.

*--no-pager*
	Do not page text that is longer than the terminal.

# ENVIRONMENT

*KILN_PAGER*, *PAGER*
	The pager; *less* by default.

*NO_COLOR*
	If not empty, *auto* means no colour.

# SEE ALSO

*kiln*(1), *kiln-record*(1), *kiln-view*(1), *kiln-diff*(1), *kiln-export*(1)
