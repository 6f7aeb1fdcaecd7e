kiln-export(1)

# NAME

kiln-export - write a profile for another tool

# SYNOPSIS

*kiln export* [*--format* _FORMAT_] [*-o* _OUT_] [_OPTION_...] [_FILE_]

# DESCRIPTION

Writes a profile, or the part that the filters keep, to standard output or to a
file that appears whole or not at all. _FILE_ is _profile.kiln_ by default, and
may be in any format that Kiln reads.

# OPTIONS

*-f*, *--format*=_FORMAT_
	One of those below. Without it, the name of _OUT_ picks one.

*-o*, *--output*=_OUT_
	Write this file. It may not be the one that is read.

*-i*, *--input*=_FILE_
	The same as giving _FILE_.

*--no-inline*
	Count inlined code as the function that it is in.

*--with-source*
	For *html*: include the text of source files.

*--source-map*=_FROM_=_TO_
	For *html*: read source files under _FROM_ from _TO_. May be repeated.

*--no-types*
	For *html*: leave out the table of types and fields.

The filters, *--symfs* and *--debug-dir* are as in *kiln-report*(1).

# FORMATS

*html* (_.html_, _.htm_)
	The page of *kiln-view*(1), in one file.

*svg* (_.svg_)
	A flame graph.

*pprof* (_.pprof_, _.pb.gz_, _.pb_)
	For pprof and Pyroscope.

*firefox* (_.firefox.json_)
	For the Firefox Profiler, with threads and time.

*speedscope* (_.speedscope.json_)
	For speedscope.

*perfetto* (_.pftrace_, _.perfetto-trace_)
	For Perfetto. The samples must have times.

*callgrind* (_callgrind.out_, _.callgrind_)
	For KCachegrind and callgrind_annotate.

*sysprof* (_.syscap_)
	For Sysprof.

*script* (_.perf_, _.script_)
	The text of *perf script*.

*folded* (_.folded_, _.collapsed_)
	A line a stack: the thread's name and the frames from the root, with
	semicolons between them, then the sample count, or microseconds for a
	wall-clock profile.

*csv* (_.csv_)
	The table of functions.

*kiln* (_.kiln_)
	Kiln's own format, with the names inside. The file's mode is 0600.

*html*, *pprof*, *script* and *kiln* hold every event. The others hold the
default one, or that of *--event*.

# SEE ALSO

*kiln*(1), *kiln-report*(1), *kiln-merge*(1), *kiln-view*(1)
