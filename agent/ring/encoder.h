/* Turns samples and other timed records into the ring's bytes.
 *
 * Each chunk of the ring must be readable alone. So before a record the encoder writes whichever of
 * its process, thread, code, frames and stack nodes the current chunk has not yet defined, and
 * publishes them together. If they do not fit, it starts the next chunk and encodes them again.
 * Writing never fails and never waits. The encoder borrows the mapped ring, and keeps no pointer to
 * anything in a sample. */
#pragma once

#include "agent/ring/ring_file.h"
#include "agent/ring/stack.h"

struct encoder;

struct encoder *encoder_create(const struct ring_file *ring, struct namer kernel);
void encoder_destroy(struct encoder *encoder);

/* Returns whether the stack was written as reaching its root. One too large for a whole chunk
 * keeps its innermost frames, under [truncated]. */
bool encoder_write(struct encoder *encoder, const struct stack_sample *sample);

void encoder_write_counter(struct encoder *encoder, const struct stack_counter *counter);

/* Has everything defined anew from here on, in a new chunk. */
void encoder_start_chunk(struct encoder *encoder);

/* Stream positions. */
struct encoder_place {
    uint64_t chunk_end, head;
};

struct encoder_place encoder_place(const struct encoder *encoder);
