/* A command line as it may be kept and passed around: what looks like a secret is masked. The
 * rules are in docs/safety.md. */
#pragma once

#include "common/cursor.h"

/* Takes arguments that NULs divide, and joins them with spaces. The caller frees the result. */
char *command_line_text(struct span arguments);
