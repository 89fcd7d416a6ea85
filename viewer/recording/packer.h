/* Writes a recording's outer layer: entries go in, and compressed blocks with checksums come out.
 * It borrows the stream. */
#pragma once

#include "common/buffer.h"
#include "recording_format.h"

#include <stdio.h>

struct packer;

/* If the stream is a file, this makes it private to its owner and locks it. */
struct packer *packer_create(FILE *out, enum recording_flag flags);
void packer_destroy(struct packer *packer);

void packer_add(struct packer *packer, enum recording_entry type, struct span fields);
/* Makes all that was added readable. Returns zero, or the errno of the first write that failed. */
int packer_flush(struct packer *packer);
