/*
 * Uses Sysprof's own library. "write FILE" makes a capture of this program with made-up samples,
 * and "read FILE" prints each sample of one twice, as each of Sysprof's resolvers names it.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sysprof.h>

__attribute__((noinline)) void hot(void)
{
	__asm__ volatile("nop; nop; nop; nop");
}

static void add_own_maps(SysprofCaptureWriter *writer, int64_t time)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	for (char line[1024], path[1024]; fgets(line, sizeof line, maps);) {
		unsigned long start, end, offset, inode;
		if (sscanf(line, "%lx-%lx r-xp %lx %*s %lu %1023s", &start, &end, &offset, &inode,
			   path) == 5)
			sysprof_capture_writer_add_map(writer, time, -1, 100, start, end, offset,
						       inode, path);
	}
}

int main(int argc, char **argv);

static void write_capture(const char *path, bool with_symbols)
{
	static const char kallsyms[] = "ffffffff81000000 T _text\nffffffff81000100 T do_read\n";
	SysprofCaptureWriter *writer = sysprof_capture_writer_new(path, 0);
	int64_t now = SYSPROF_CAPTURE_CURRENT_TIME;
	SysprofCaptureAddress stack[] = {
		PERF_CONTEXT_KERNEL, 0xffffffff81000110,
		PERF_CONTEXT_USER,   sysprof_capture_writer_add_jitmap(writer, "script.js:tick"),
		(uintptr_t)hot + 2,  (uintptr_t)main + 2,
	};
	sysprof_capture_writer_add_process(writer, now, -1, 100, "/usr/bin/app --flag");
	add_own_maps(writer, now + 5);
	sysprof_capture_writer_add_file(writer, now, -1, -1, "/proc/kallsyms", true,
					(const uint8_t *)kallsyms, sizeof kallsyms - 1);
	sysprof_capture_writer_add_sample(writer, now + 1, 0, 100, 101, stack, 6);
	sysprof_capture_writer_add_sample(writer, now + 9, 1, 100, 100, stack + 4, 2);
	sysprof_capture_writer_add_mark(writer, now, 0, 100, 10, "group", "name", "message");
	sysprof_capture_writer_add_allocation_copy(writer, now + 10, 0, 100, 100, 0x1000, 48,
						   stack + 5, 1);
	sysprof_capture_writer_add_allocation_copy(writer, now + 11, 0, 100, 100, 0x1000, 0, NULL,
						   0);
	if (with_symbols) {
		SysprofSource *symbols = sysprof_symbols_source_new();
		sysprof_symbols_source_set_user_only(SYSPROF_SYMBOLS_SOURCE(symbols), true);
		sysprof_source_set_writer(symbols, writer);
		sysprof_capture_writer_flush(writer);
		sysprof_source_supplement(symbols, sysprof_capture_writer_create_reader(writer));
	} else {
		sysprof_capture_writer_add_sample(writer, now + 30, 0, 200, 200, stack + 5, 1);
		sysprof_capture_writer_add_fork(writer, now + 20, 1, 100, 200);
	}
	sysprof_capture_writer_flush(writer);
}

static void print_samples(const char *path, SysprofSymbolResolver *resolver)
{
	SysprofCaptureReader *reader = sysprof_capture_reader_new(path);
	sysprof_symbol_resolver_load(resolver, reader);
	sysprof_capture_reader_reset(reader);
	for (SysprofCaptureFrameType type; sysprof_capture_reader_peek_type(reader, &type);) {
		if (type != SYSPROF_CAPTURE_FRAME_SAMPLE) {
			sysprof_capture_reader_skip(reader);
			continue;
		}
		const SysprofCaptureSample *sample = sysprof_capture_reader_read_sample(reader);
		for (unsigned i = sample->n_addrs; i-- > 1;) {
			GQuark tag;
			printf(";%s",
			       sysprof_symbol_resolver_resolve_with_context(
				       resolver, sample->frame.time, sample->frame.pid,
				       SYSPROF_ADDRESS_CONTEXT_USER, sample->addrs[i], &tag));
		}
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "write") == 0) {
		write_capture(argv[2], argc > 3);
		return 0;
	}
	print_samples(argv[2], sysprof_jitmap_symbol_resolver_new());
	print_samples(argv[2], sysprof_capture_symbol_resolver_new());
	return 0;
}
