kiln(1)

# NAME

kiln - a sampling profiler for Linux

# SYNOPSIS

*kiln* _COMMAND_ [_OPTION_...]

*kiln* *--help*|*--version*

# DESCRIPTION

Kiln tells where a program or a whole machine spends its time, down to the
inlined function, the source line and the struct field.

	kiln record -- ./program++
kiln report

A _FILE_ is *profile.kiln* by default. It may have any format that Kiln reads,
and *-* is standard input. Results go to standard output, and progress and notes
to standard error.

# COMMANDS

Recording: *kiln-record*(1), *kiln-top*(1), *kiln-list*(1), *kiln-doctor*(1).

Looking: *kiln-report*(1), *kiln-view*(1), *kiln-annotate*(1), *kiln-types*(1),
*kiln-diff*(1), *kiln-info*(1).

Converting: *kiln-export*(1), *kiln-merge*(1).

Addresses: *kiln-symbolize*(1), *kiln-addr2line*(1), *kiln-maps*(1).

Fleets: *kiln-agent*(1), *kiln-push*(1).

Shells: *kiln-completions*(1).

# EXIT STATUS

0 for success, 1 for a failure and 2 for wrong usage. *kiln record* passes on
the status of its command.

# SEE ALSO

The manual in _share/doc/kiln_, under the prefix that Kiln is installed in.
