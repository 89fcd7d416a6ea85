/* Include it before a generated skeleton. */
#pragma once

#ifdef __clang_analyzer__
/* The analyser assumes that no function from a system header frees anything. */
#include <bpf/libbpf.h>
void destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton destroy_skeleton
#endif
