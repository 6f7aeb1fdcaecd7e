kiln-view(1)

# NAME

kiln-view - explore a profile in the browser or the terminal

# SYNOPSIS

*kiln view* [_OPTION_...] [_FILE_]

# DESCRIPTION

Shows _FILE_, which is *profile.kiln* by default, as a flame graph, a call tree,
a table of functions with their callers and callees, source with the weight of
each line, and data types. _FILE_ may have any format that Kiln reads; *-* is
standard input. Press *?* for the keys.

If *DISPLAY* or *WAYLAND_DISPLAY* is set, it writes one HTML page, which also
has a timeline, and opens that in the browser. Otherwise it uses the terminal,
which also shows machine code. For a page to keep or pass on, use *kiln export*
*--format html*.

# OPTIONS

*--tui*
	Use the terminal.

*--browser*
	Use the browser.

*--no-types*
	Leave the data types out of the page. Finding them reads debug info.

*--with-source*
	Has no effect, as this page always holds the source text.

*--source-map* _FROM_=_TO_
	Look for source files that were built under _FROM_ under _TO_. It may be
	repeated.

*-i*, *--input* _FILE_
	The profile.

*--symfs* _DIR_
	Look for binaries under _DIR_ in place of /.

*--debug-dir* _DIR_
	Also look for debug files in _DIR_. It may be repeated.

# FILTERS

*--event*, *--process* (*--pid*), *--thread* (*--tid*, *--comms*), *--cpu*,
*--module* (*--dsos*), *--cgroup*, *--label*, *--time*, *--state*, *--focus* and
*--ignore* are those of *kiln-report*(1). The view holds only the samples that
they keep.

# ENVIRONMENT

*BROWSER*
	The command that opens the page, which gets its path as a last argument.
	The default is *xdg-open*.

*NO_COLOR*
	If it is not empty, the terminal UI uses no colours.

# FILES

_$XDG_CACHE_HOME/kiln/pages_
	The pages, readable by their owner alone. Those older than a day are
	removed when another is written.

# EXAMPLES

```
kiln view
kiln view --tui perf.data
kiln view --thread 'worker*' --time 10,20 server.kiln
```

# EXIT STATUS

1 if the profile cannot be read or shown, 2 for wrong usage.

# SEE ALSO

*kiln*(1), *kiln-top*(1), *kiln-export*(1), *kiln-annotate*(1), *kiln-types*(1)
