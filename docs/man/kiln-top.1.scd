kiln-top(1)

# NAME

kiln-top - watch where the time goes, live

# SYNOPSIS

*kiln top* [_OPTION_...] [*--* _COMMAND_ [_ARGUMENT_...]]

# DESCRIPTION

Records _COMMAND_, running processes or, without either, the whole machine, and
shows the recording in the terminal UI of *kiln-view*(1) as it grows. Older
samples count for less. The view stays when the target has ended.

_COMMAND_ reads */dev/null* in place of the terminal, and the end of what it
wrote there is printed afterwards. If it still runs when you quit, it gets
SIGTERM.

# KEYS

[[ *p*, *Space*
:[ Hold the view, or go on. Recording continues.
|  *d*
:  Turn decay off or on.
|  *r*
:  Count only the samples from now on.
|  *w*
:  Save the recording.
|  *?*
:  List all keys.
|  *q*, *Ctrl-C*
:  Quit.

# OPTIONS

*-d*, *--delay* _SECONDS_
	The time between refreshes. The default is 1.

*--decay* _SECONDS_
	The time in which a sample loses half its weight. The default is 3, and 0
	starts with decay off.

*-o*, *--output* _FILE_
	Where *w* saves. The default is *profile.kiln*. A file that was there before
	is kept as _FILE_*.old*.

*--source-map* _FROM_=_TO_
	Look for source files that were built under _FROM_ under _TO_. It may be
	repeated.

*--symfs* _DIR_
	Look for binaries under _DIR_ in place of /.

*--debug-dir* _DIR_
	Also look for debug files in _DIR_. It may be repeated.

*--pid*, *--tid*, *--all-cpus*, *--cpu*, *--cgroup*, *--duration*, *--event*,
*--freq*, *--count*, *--wall*, *--no-bpf* and *--stack-size* choose the target
and the events, as in *kiln-record*(1).

# EXAMPLES

```
kiln top -p 1234
kiln top --wall -- ./server
sudo kiln top
```

# EXIT STATUS

1 if the recording fails or there is no terminal, 2 for wrong usage. The status
of _COMMAND_ is not passed on.

# SEE ALSO

*kiln*(1), *kiln-record*(1), *kiln-view*(1)
