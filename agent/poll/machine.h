/* What the polling sources must know of each architecture. */
#pragma once

/* PERF_REGISTERS: perf's number for each register, in the unwinder's order.
 * PTHREAD_ID_OFFSETS: where a pthread keeps its thread's id, in glibc and in musl. */
#if defined(__x86_64__)
#define PERF_REGISTERS 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8
#define PTHREAD_ID_OFFSETS 720, 48
#elif defined(__aarch64__)
#define PERF_REGISTERS                                                                            \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, \
        26, 27, 28, 29, 30, 31, 32
#define PTHREAD_ID_OFFSETS 208, 32
#endif
