/* The order of frames on a thread that runs several interpreters within each other. The walker
 * gives one interpreter's frames after another's; their records on the C stack tell which called
 * which. */
#pragma once

#include "capture.h"

#include <stdbool.h>

bool subinterpreters_are_in_order(const struct capture_sample *sample);

/* Puts the innermost first. If their order cannot be told, the sample loses its Python frames. */
void subinterpreters_order_frames(struct capture_sample *sample);
