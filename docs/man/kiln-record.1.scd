kiln-record(1)

# NAME

kiln-record - profile a command, running processes or the whole machine

# SYNOPSIS

*kiln record* [_OPTION_...] [*--*] _COMMAND_...++
*kiln record* [_OPTION_...] *-p* _PID_ | *-t* _TID_ | *--cgroup* _PATH_ | *-a* | *-C* _LIST_ [*--* _COMMAND_...]

# DESCRIPTION

Samples the target with whole stacks, and writes a profile that holds its own
names and source lines. Threads and processes that the target starts are
included.

The recording ends when the command or all named processes have exited, when
the duration is over, or on SIGINT, SIGTERM or SIGHUP. Running processes are
left running. Beside another target, a command only sets how long to record.

The command keeps its standard streams, limits and ignored signals. Ctrl-C
reaches it directly; a signal that was sent to Kiln alone is passed on once the
profile is written. Kiln then waits for the command. Another signal, two seconds
after the first, gives up on symbols that are slow to come.

# OPTIONS

*-o*, *--output* _FILE_
	Write to _FILE_, with mode 0600. The default is _profile.kiln_. An existing
	file is kept as _FILE_.old once recording has started.

*-q*, *--quiet*
	Show no progress and no summary.

## Targets

*-p*, *--pid* _PID_,...
	Running processes. Spaces and line ends separate ids too, so that the output
	of *pidof* and *pgrep* can be used.

*-t*, *--tid* _TID_,...
	Running threads.

*-a*, *--all-cpus*
	The whole machine.

*-C*, *--cpu* _LIST_
	Only these CPUs, such as *0,2-3*. Without *-p*, *-t* or *--cgroup*, all that
	runs on them.

*-G*, *--cgroup* _PATH_
	A cgroup and those below it: its path in the hierarchy, its folder, or a
	last part that only one cgroup has.

*--duration* _SECONDS_
	Stop after this long, and end a command that still runs with SIGTERM. The
	units *ms*, *s*, *m* and *h* may follow the number.

## Sampling

*-e*, *--event* _EVENT_,...
	The events to sample, in perf's spelling; see *kiln-list*(1). It may be
	repeated. The default is *cycles* where the processor can sample them, and
	otherwise *cpu-clock*.

*-F*, *--freq* _HZ_
	Samples a second, for each event and running thread. The default is 999, or
	every event for tracepoints, probes and watchpoints. A rate above the
	kernel's limit is lowered to it, and *max* is that limit.

*-c*, *--count* _N_
	Take a sample every _N_ events, in place of *-F*.

*--wall*
	Record wall-clock time: running, runnable and blocked. Not with *-e* or *-C*.

*--no-bpf*
	Use the kernel's stack copy even with the privilege for BPF.

*--stack-size* _BYTES_
	Copy at most this much of each stack; deeper ones are marked as truncated.
	With BPF the default is 2 MB and the most is 8 MB. Without it the most is
	64 KB, which is the default except for events that come in bursts.

*-g*, *--call-graph* _MODE_
	Accepted as in perf, without effect: stacks are always recorded.

## Symbols

*--symfs* _DIR_
	Look under _DIR_ in place of / for binaries that could not be opened while
	they ran, and for debug files.

*--debug-dir* _DIR_
	Also look for debug files in _DIR_. It may be repeated.

# EXIT STATUS

The command's status, or 128 plus the number of the signal that killed it. It is
0 without a command, or if Kiln's own SIGTERM ended the command at the end of
the recording. A failure of Kiln's gives 1, and wrong usage 2.

# SEE ALSO

*kiln-report*(1), *kiln-doctor*(1), *kiln-list*(1)
