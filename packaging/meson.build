# The libraries, manual pages, completions and service that `make install` puts in place.
shared = shared_library('kiln',
  link_whole: core,
  dependencies: core_libraries,
  link_args: '-Wl,--version-script=' + meson.project_source_root() / 'src/api/libkiln.map',
  link_depends: '../src/api/libkiln.map',
  version: meson.project_version(),
  install: true,
)
custom_target('libkiln.a',
  input: core,
  output: 'libkiln.a',
  command: [find_program('seal-archive'), '@INPUT@', '@OUTPUT@', cc.cmd_array()],
  env: {'OBJCOPY': find_program('objcopy').full_path()},
  install: true,
  install_dir: get_option('libdir'),
)
install_subdir('../include/kiln', install_dir: get_option('includedir'))
# Plain flags and not Requires, so that using the shared library needs no other -dev package.
import('pkgconfig').generate(
  name: 'kiln',
  description: 'Sampling profiler and symbolizer for Linux',
  libraries: ['-L${libdir}', '-lkiln'],
  libraries_private: [
    '-lglib-2.0', '-lzstd', '-lxxhash', '-llzma', '-ldeflate', '-liberty', '-lz', '-lm', '-pthread',
  ],
)
install_symlink('kiln-addr2line', pointing_to: 'kiln', install_dir: get_option('bindir'))

configure_file(
  input: 'kiln-agent.service.in',
  output: 'kiln-agent.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

if meson.can_run_host_binaries()
  foreach shell, place : {
    'bash': ['kiln', 'bash-completion/completions'],
    'zsh': ['_kiln', 'zsh/site-functions'],
    'fish': ['kiln.fish', 'fish/vendor_completions.d'],
  }
    custom_target(shell + '-completions',
      output: place[0],
      command: [command, 'completions', shell],
      capture: true,
      install: true,
      install_dir: get_option('datadir') / place[1],
    )
  endforeach
endif

scdoc = find_program('scdoc', required: get_option('manuals'))
if scdoc.found()
  foreach page : run_command(list_sources, 'manuals', check: true).stdout().split()
    custom_target(
      input: '..' / page,
      output: '@BASENAME@',
      command: scdoc,
      feed: true,
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man1',
    )
  endforeach
endif

install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: get_option('datadir') / 'doc/kiln')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/kiln', exclude_directories: 'man')
install_subdir('../examples', install_dir: get_option('datadir') / 'doc/kiln')
