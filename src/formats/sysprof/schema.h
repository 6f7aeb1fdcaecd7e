/*
 * Sysprof's capture format: a 256-byte header, then frames. A frame starts with its size (16
 * bits), CPU (16), pid (32), time (64) and type (8), and is padded to 24 bytes before its body and
 * to a multiple of 8 after it.
 */
#pragma once

#include <stdint.h>

#define SYSPROF_MAGIC 0xfdca975eU

/* Made-up addresses with these bits set stand for the names in JITMAP frames. */
#define SYSPROF_JITMAP_MARK 0xe000000000000000U

/* A file in the capture: ranges of addresses by pid, ended by a zero entry, then their names. */
#define SYSPROF_SYMBOLS_PATH "__symbols__"

enum {
	SYSPROF_HEADER_SIZE = 256,
	SYSPROF_DATE_SIZE = 64,
	SYSPROF_FRAME_HEADER_SIZE = 24,
	SYSPROF_MAX_FRAME_SIZE = UINT16_MAX & ~7,
	SYSPROF_PATH_SIZE = 256,
	SYSPROF_SYMBOL_SIZE = 32,
};

enum sysprof_frame_type {
	SYSPROF_TIMESTAMP = 1,
	SYSPROF_SAMPLE = 2,
	SYSPROF_MAP = 3,
	SYSPROF_PROCESS = 4,
	SYSPROF_FORK = 5,
	SYSPROF_EXIT = 6,
	SYSPROF_JITMAP = 7,
	SYSPROF_METADATA = 11,
	SYSPROF_FILE_CHUNK = 13,
	SYSPROF_ALLOCATION = 14,
	SYSPROF_OVERLAY = 15,
};

/* `name` and `tag` are offsets in the file of symbols. */
struct sysprof_symbol {
	uint64_t start, end;
	uint32_t pid, name, tag, padding;
};
