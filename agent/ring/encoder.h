/* Turns samples into ring records, defining in each chunk whatever that chunk uses.
 * It borrows the mapped ring, and keeps no pointer to anything in a sample. */
#pragma once

#include "agent/ring/stack.h"

struct encoder;

struct encoder *encoder_create(struct ring_header *ring, struct namer kernel);
void encoder_destroy(struct encoder *encoder);

/* Returns whether the stack was written as reaching its root. One too large for a whole chunk
 * keeps its innermost frames, under [truncated]. */
bool encoder_write(struct encoder *encoder, const struct stack_sample *sample);
