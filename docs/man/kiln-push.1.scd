kiln-push(1)

# NAME

kiln-push - upload a profile to Grafana Pyroscope

# SYNOPSIS

*kiln push* *--server* _URL_ [_OPTION_...] [_FILE_]

# DESCRIPTION

Uploads _FILE_, which may have any format that Kiln reads and is *profile.kiln*
by default. A request that gets no answer, 429 or 5xx is tried five times.

# OPTIONS

The filters of *kiln-report*(1) apply, as do its *--symfs* and *--debug-dir*.

*--server* _URL_
	The Pyroscope server, such as *https://profiles.example.com*. Certificates
	are always verified, and redirects are not followed.

*--tenant* _ID_
	The tenant, sent as the X-Scope-OrgID header.

*--secret-file* _FILE_
	Read the bearer token or the password from _FILE_, afresh for each request.
	Without it the secret is *KILN_PUSH_SECRET*, if that is set.

*--user* _NAME_
	Use basic authentication, with the secret as the password.

*--allow-plain-secret*
	Send the secret over *http* to a host other than loopback.

*--ca-file* _FILE_
	Trust the certificate authorities in this PEM file.

*--timeout* _SECONDS_
	Give up on one request after this long. The default is 30.

*--service* _NAME_
	The *service_name* label. By default it is the systemd service that a sample
	ran in, or else the name of its process.

*--tag* _NAME_=_VALUE_
	Another label for every series. It may be repeated, and may replace *host*.

# SEE ALSO

*kiln*(1), *kiln-agent*(1)
