/* The frames that are folded away by default: the interpreter's, PyTorch's dispatcher's, and those
 * that start a thread. Their time goes to the nearest caller that is shown. Rules match libraries
 * and raw symbols, so nothing is demangled, and most libraries need no lookup at all. */
#pragma once

#include "viewer/names/names.h"

bool function_is_hidden(const struct profile *profile, struct names *names, uint32_t function);

/* For a frame that only folded frames have led to. */
bool function_starts_thread(const struct profile *profile, struct names *names, uint32_t function,
                            bool is_outermost);
