/* What the unit tests share: cmocka, a private folder for rings, and a ring with its encoder. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agent/ring/encoder.h"
#include "agent/ring/ring_file.h"
#include "viewer/analysis/analysis.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define TEST_PERIOD 1000

/* Fixtures: PROF_DIR names a new folder in between. */
int rings_set_up(void **state);
int rings_tear_down(void **state);

struct test_ring {
    struct ring_file file;
    struct encoder *encoder;
    struct stack_process process;
    struct stack_thread thread;
};

/* Replaces the previous one. */
void test_ring_init(struct test_ring *ring, uint64_t size);
void test_ring_deinit(struct test_ring *ring);
bool test_ring_write(struct test_ring *ring, const struct stack_frame *frames, size_t count,
                     uint64_t weight);

/* Opens the ring and reads what it holds. */
struct feed *test_ring_read(void);

/* With all choices at their defaults. */
void test_analysis_init(struct analysis *analysis, struct feed *feed);

struct stack_frame python_frame(struct stack_code *code, uint64_t instruction);

/* The same numbers for the same seed. */
uint64_t next_random(uint64_t *seed);
