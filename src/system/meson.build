# libpfm4 is loaded on first use, so the build needs only its header.
config.set10('HAVE_LIBPFM', cc.has_header('perfmon/pfmlib.h', required: get_option('libpfm')))
