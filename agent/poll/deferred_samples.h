/* A running thread's samples of Python frames, held back for a moment. An address does not identify
 * code, and to read each frame's code costs more than the rest of a sample. So code that has often
 * been the same is read just once for all the held samples, afterwards: if it is still the same, it
 * was in between. Zero-initialise both of these to start. */
#pragma once

#include "agent/python/walker.h"

struct known_code {
    uint32_t fingerprint;
    bool is_reused;  /* other code has been at its address */
    bool has_held;   /* at the last reading */
    uint8_t matches; /* readings that have found it so */
    uint64_t reading;
};

/* Of one process. */
struct known_codes {
    struct idmap by_address;
    ARRAY(struct known_code) all;
    uint64_t readings;
};

struct deferred_samples {
    struct buffer samples;
    uint64_t since; /* zero while it is empty */
};

void known_codes_deinit(struct known_codes *codes);
void deferred_deinit(struct deferred_samples *deferred);

/* For a sample whose frames have just been identified. Code that is new, or comes and goes, may
 * have been replaced since the frames were read. It is left unknown unless it is found running
 * again. */
void known_codes_learn(struct known_codes *codes, struct python_walker *walker,
                       struct capture_sample *sample);

/* Takes a sample whose frames are not yet identified, if all of their code is well known. */
bool deferred_hold(struct deferred_samples *deferred, const struct known_codes *codes,
                   const struct capture_sample *sample);

/* Reads the code of all that is held. `scratch` is overwritten. */
void deferred_verify(const struct deferred_samples *deferred, struct known_codes *codes,
                     struct python_walker *walker, const struct python_memory *memory,
                     struct capture_sample *scratch);
/* After that, takes out the sample at `*offset`, which starts at zero. Code that has changed is
 * left unknown. Returns false, and starts afresh, when there is none left. */
bool deferred_next(struct deferred_samples *deferred, const struct known_codes *codes,
                   size_t *offset, struct capture_sample *sample);
