/* The kernel's tracepoints. */
#pragma once

/* Where tracefs is mounted, even if this user may not look inside, or NULL. */
const char *tracefs_mount(void);

/*
 * Opens its top folder, or returns -1 and sets errno. Where tracefs is not mounted, a
 * privileged caller gets a private mount that nothing else on the machine sees.
 */
int tracefs_open(void);
