generated += custom_target('html-page',
  output: 'html_page.c',
  depfile: 'html_page.d',
  command: [
    find_program(meson.project_source_root() / 'tools' / 'embed-page'),
    meson.project_source_root() / 'web', '@OUTPUT@', '@DEPFILE@',
  ],
)

curses = dependency('ncursesw', required: get_option('tui'), include_type: 'system')
config.set10('HAVE_TUI', curses.found())
dependencies += curses
