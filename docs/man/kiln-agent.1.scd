kiln-agent(1)

# NAME

kiln-agent - profile continuously, to Grafana Pyroscope or to a folder

# SYNOPSIS

*kiln agent* *--server* _URL_ [_OPTION_...] [*--* _COMMAND_...]

*kiln agent* *--output-dir* _DIR_ [_OPTION_...] [*--* _COMMAND_...]

# DESCRIPTION

Records the whole machine's CPU time at 19 Hz and makes a profile, with names,
for each interval. It runs until SIGINT or SIGTERM, or until its target ends,
and then hands over the last interval. A _COMMAND_ that still runs gets SIGTERM.

# OPTIONS

The targets and events of *kiln-record*(1) apply, as do its *--symfs* and
*--debug-dir*. So do the server, credential and label options of *kiln-push*(1).

*--interval* _SECONDS_
	How often to make a profile. The default is 15.

*--renew* _SECONDS_
	How often to start a new recording of a machine or a cgroup, which lets go
	of binaries that no longer run. The default is 3600.

*--output-dir* _DIR_
	Keep the profiles in _DIR_ as *kiln-*_TIME_*.kiln*, in place of a server.

*--spool-dir* _DIR_
	Where uploads wait until the server has them. The default is a folder for
	the server and tenant under *$STATE_DIRECTORY/spool*, or else under
	*~/.local/state/kiln/spool*.

*--max-size* _MB_
	Remove the oldest files when the folder holds more. The default is 512.

# FILES

_/etc/default/kiln-agent_
	Sets *KILN_AGENT_OPTIONS* and *KILN_PUSH_SECRET* for *kiln-agent.service*.

# SEE ALSO

*kiln*(1), *kiln-push*(1), *kiln-record*(1), *kiln-merge*(1)
