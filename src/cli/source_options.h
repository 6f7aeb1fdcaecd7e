/* The option that says where source files are: --source-map. */
#pragma once

#include "cli/cli.h"
#include "model/source_files.h"

/* A child parser, whose input is a struct source_files. Its long key is 0x300. */
extern const struct argp source_argp;
