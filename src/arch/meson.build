# Only the headers are needed to build: both libraries are loaded on first use.
capstone = dependency('capstone', version: '>=4', include_type: 'system',
  required: get_option('disassembly'))
has_zydis = cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeFull',
  required: get_option('disassembly'))
config.set10('HAVE_DISASSEMBLY', has_zydis and capstone.found())
