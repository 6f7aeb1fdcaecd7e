# libbpf is loaded when a recording can use it, so only its headers are used here.
bpf_machines = {'x86_64': 'x86', 'aarch64': 'arm64'}
bpf = get_option('bpf').require(host_machine.cpu_family() in bpf_machines)
libbpf = dependency('libbpf', version: '>=1.0', required: bpf)
bpf_compiler = find_program('clang', 'clang-19', required: bpf, native: true)
config.set10('HAVE_BPF', libbpf.found() and bpf_compiler.found())
if libbpf.found() and bpf_compiler.found()
  dependencies += libbpf.partial_dependency(compile_args: true, includes: true)
  generated += custom_target('bpf-program',
    input: 'bpf/stack_copy.bpf.c',
    output: 'stack_copy.bpf.h',
    depend_files: 'bpf/piece.h',
    command: [
      find_program(meson.project_source_root() / 'tools' / 'embed-bpf'),
      bpf_compiler, bpf_machines[host_machine.cpu_family()],
      libbpf.get_variable('includedir'), '@INPUT@', '@OUTPUT@',
    ],
  )
endif
