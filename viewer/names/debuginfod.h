/* Debug files from the servers in DEBUGINFOD_URLS. elfutils' client does the work, and is loaded
 * only if that is set; so its cache, time limits and other variables all apply. */
#pragma once

#include "viewer/names/work_queue.h"

bool debuginfod_is_configured(void);
/* Configured, but the client is not installed, or this program is static. */
bool debuginfod_is_missing(void);

/* The path of the file in the cache, which the caller frees; or NULL. It gives up soon after the
 * work items begin to stop. */
char *debuginfod_fetch(struct span build_id, const struct work_queue *queue);
