dependencies += [
  dependency('liblzma'),
  cc.find_library('deflate', has_headers: 'libdeflate.h'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]
# The constants of DWARF come from elfutils' header; its library is not linked.
cc.has_header('dwarf.h', required: true)
config.set10('HAVE_DEBUGINFOD',
  cc.has_header('elfutils/debuginfod.h', required: get_option('debuginfod')))
