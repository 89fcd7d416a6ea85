/* The source that samples with the programs in bpf/. */
#pragma once

#include "agent/source/sample_source.h"

extern const struct source_type bpf_source;
