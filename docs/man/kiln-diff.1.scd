kiln-diff(1)

# NAME

kiln-diff - show what grew or shrank between profiles

# SYNOPSIS

*kiln diff* [_OPTION_...] _BEFORE_ _AFTER_

*kiln diff* [_OPTION_...] *--before* _FILE_... *--after* _FILE_...

# DESCRIPTION

Matches functions by name and lists those that changed by more than noise. The
ratio that most of the code shares is put down to the machine, and the change in
the total is shown by itself.

With one run a side, a function must move by about 20% and by 1% of the total.
Several runs a side measure how much equal runs differ, and find smaller changes.

# OPTIONS

*--before* _FILE_..., *--after* _FILE_...
	The runs of each side.

*--json*
	Print an object whose *functions* each have *name*, *before*, *after* and the
	boolean *significant*.

*--svg*=_OUT_
	Also write a differential flame graph. With *-*, print only that.

*--fail-above*=_N_%
	Fail if a function grew by more than noise, and by more than _N_% of its own
	weight.

*--absolute*
	Do not allow for a machine that was uniformly slower or faster.

*--no-inline*
	Count inlined code as the function that it is in.

*--all*
	Show every function.

*--limit*=_ROWS_
	Show this many of the differences within noise, or in JSON this many
	functions.

The filters, which apply to every run, the text options, *--symfs* and
*--debug-dir* are as in *kiln-report*(1).

# EXIT STATUS

1 if a function grew past *--fail-above* or a profile cannot be compared, 2 for wrong usage,
otherwise 0.

# SEE ALSO

*kiln*(1), *kiln-report*(1), *kiln-merge*(1)
