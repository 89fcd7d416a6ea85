/* What libbpf says while it loads programs, the verifier's log included. It is kept out of sight
 * unless PROF_DEBUG is set, and goes to a file when a load fails. */
#pragma once

#include "common/error.h"

/* Before each load. */
void libbpf_log_start(void);
/* After one has failed with that errno: sets the error to "CAUSE; FIX" and returns -1. */
int libbpf_log_explain(int code, struct error *error);
