kiln-doctor(1)

# NAME

kiln-doctor - say what can be recorded here, and how to fix the rest

# SYNOPSIS

*kiln doctor* [*--json*]

# DESCRIPTION

Checks each kind of target and event, the limits on memory and open files, and
the sources of kernel and C library symbols, for the user who runs it. For each
check that fails it gives the cause and the command that fixes it. A permission
error in another command gives the same advice.

It changes no setting and takes no samples. A *sysctl* command lasts until the
next boot; put the setting in _/etc/sysctl.d_ to keep it.

# OPTIONS

*--json*
	Print an object whose *checks* each have *name*, the boolean *ok*, *detail*
	and *remedy*.

# EXIT STATUS

0 if this user can record their own processes, otherwise 1.

# SEE ALSO

*kiln*(1), *kiln-record*(1), *kiln-list*(1), *perf_event_open*(2)
