# libcurl is loaded when an upload needs it, so only its headers are used here.
curl = dependency('libcurl', required: get_option('push'))
config.set10('HAVE_PUSH', curl.found())
if curl.found()
  dependencies += curl.partial_dependency(compile_args: true, includes: true)
endif
