/* The bpf system call, for the few uses that do not warrant loading libbpf. */
#pragma once

#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel wants the bytes after a command's own members zero, which `= {0}` does not ensure. */
#define BPF_ATTR(name) \
	union bpf_attr name; \
	memset(&name, 0, sizeof name)

static inline int bpf_call(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}
