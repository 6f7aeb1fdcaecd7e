/* A thread that sends a spool's requests, oldest first, and keeps trying through an outage. */
#pragma once

#include "base/reporter.h"
#include "fleet/client.h"
#include "fleet/spool.h"

struct uploader;

/* Borrows the client and the spool. */
struct uploader *uploader_start(struct push_client *client, struct spool *spool,
				struct reporter reporter);

/* Says that the spool has grown. */
void uploader_wake(struct uploader *uploader);

/* Sends what it can in `grace` seconds, leaves the rest in the spool, and frees the uploader. */
void uploader_stop(struct uploader *uploader, unsigned grace);
