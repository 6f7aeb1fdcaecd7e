kiln-merge(1)

# NAME

kiln-merge - join profiles from several runs or machines

# SYNOPSIS

*kiln merge* [*-o* _OUT_] [*-l* _LABEL_]... _FILE_...

# DESCRIPTION

Joins profiles of any format that Kiln reads into one. Modules with one build ID
become one, and events with one name and unit add up. Separate runs start at the
same moment. Consecutive pieces of one recording, as *kiln-agent*(1) writes them,
follow each other and count as one profile.

Each profile's processes get the label *source*, and *host* where it is known.
*kiln report --sort label* groups by labels, and *--label* filters by them.

# OPTIONS

*-o*, *--output*=_OUT_
	Write this file, with mode 0600, in place of _merged.kiln_. *-* is standard
	output. It may be one of the inputs only if its name ends in _.kiln_.

*-l*, *--label*=[_KEY_=]_VALUE_
	Give it once for each _FILE_, in order. The key is *source* by default, and
	without this option the value is the file's name.

*--symfs* and *--debug-dir* are as in *kiln-report*(1).

# SEE ALSO

*kiln*(1), *kiln-report*(1), *kiln-diff*(1)
