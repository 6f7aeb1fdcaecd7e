project('kiln', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'],
)

cc = meson.get_compiler('c')
config = configuration_data()
config.set_quoted('KILN_VERSION', meson.project_version())
add_project_arguments(
  '-D_GNU_SOURCE', '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72',
  '-fno-semantic-interposition', '-ffunction-sections', '-fdata-sections',
  '-Wshadow', '-Wmissing-prototypes', '-Wno-missing-field-initializers',
  language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')

# Every C file under src/ is built. The Makefile reconfigures when one comes or goes.
list_sources = [find_program('tools/list-sources')]
includes = include_directories('.', 'include', 'src')
generated = []
dependencies = [
  dependency('threads'),
  dependency('glib-2.0', version: '>=2.72', include_type: 'system'),
  dependency('libzstd'),
  dependency('libxxhash'),
  cc.find_library('m'),
]

# A folder's meson.build adds the libraries and generated files that it needs.
foreach folder : ['arch', 'binary', 'formats', 'record', 'system', 'fleet']
  subdir('src' / folder)
endforeach
core_libraries = dependencies
core = static_library('kiln-core',
  run_command(list_sources, 'library', check: true).stdout().split(), generated,
  include_directories: includes,
  dependencies: core_libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

# The views are the command's alone, so the library does not need a terminal's libraries.
generated = []
subdir('src/views')
views = static_library('kiln-views',
  run_command(list_sources, 'views', check: true).stdout().split(), generated,
  include_directories: includes,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
)
configure_file(output: 'config.h', configuration: config)
core_dependency = declare_dependency(
  link_with: [views, core], include_directories: includes, dependencies: dependencies,
)

command = executable('kiln',
  run_command(list_sources, 'cli', check: true).stdout().split(),
  dependencies: core_dependency,
  install: true,
)
custom_target('kiln-addr2line',
  output: 'kiln-addr2line', command: ['ln', '-sf', 'kiln', '@OUTPUT@'], build_by_default: true,
)

subdir('packaging')
subdir('fuzz')

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  executable('unit-tests',
    run_command(list_sources, 'unit', check: true).stdout().split(),
    dependencies: [core_dependency, cmocka],
    build_by_default: false,
  )
endif
