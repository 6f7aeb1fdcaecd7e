/* Events at an address: probes on functions, and hardware watchpoints. */
#pragma once

#include "record/events/events.h"

/* Whether `text` starts with "mem:", "uprobe:", "uretprobe:", "kprobe:" or "kretprobe:". */
bool probe_has_prefix(const char *text);

/* Fills in `spec` from such a text, without its modifiers. A probe is added to `list`. */
MUST_USE struct kiln_error *probe_parse(const char *text, const struct event_lookup *lookup,
					struct event_list *list, struct event_spec *spec);

/* Removes the probes of `list` from the kernel. */
void probes_remove(struct event_list *list);
