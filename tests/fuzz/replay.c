/* The fuzz targets as unit tests: their seeds, the inputs in found/ that once broke them, and the
 * same mutations of the seeds every time. */
#include "tests/unit/support.h"

#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#define CHANGES_MAX 3
#define STRETCH_MAX 16

static void change(struct buffer *input, uint64_t *dice)
{
    size_t words = 1;
    while (fuzz_words[words].size)
        words++;
    uint64_t kind = next_random(dice) % 6, at = next_random(dice) % (input->size + 1);
    uint8_t byte = next_random(dice) >> (kind ? 56 : 61);
    size_t from = next_random(dice) % (input->size + 1);
    size_t stretch = 1 + next_random(dice) % STRETCH_MAX;
    struct span word = fuzz_words[next_random(dice) % words];
    const struct {
        struct span added;
        size_t dropped;
    } changes[] = {
        {{&byte, 1}, 1},
        {{&byte, 1}, 1},
        {word, 1},
        {word, word.size},
        {{0}, stretch},
        {span_of(buffer_text(input) + from, least_of(stretch, input->size - from)), 0},
    };
    size_t rest = least_of(at + changes[kind].dropped, input->size);
    struct buffer changed = {0};
    buffer_add(&changed, buffer_text(input), at);
    buffer_add(&changed, changes[kind].added.data, changes[kind].added.size);
    buffer_add(&changed, buffer_text(input) + rest, input->size - rest);
    buffer_deinit(input);
    *input = changed;
}

/* The input stays in the scratch folder if this does not return. */
static bool run(const struct fuzz_target *target, const struct buffer *input)
{
    scratch_write("input", buffer_span(input));
    AUTO_FREE uint8_t *exact = alloc_zeroed(input->size);
    memcpy(exact, buffer_text(input), input->size);
    scratch_confine(true);
    bool is_taken = target->run(span_of(exact, input->size));
    scratch_confine(false);
    return is_taken;
}

static void run_findings(const struct fuzz_target *target)
{
    AUTO_FREE char *pattern = alloc_printf("tests/fuzz/found/%s-*", target->name);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_BUFFER struct buffer input = file_read(found.gl_pathv[i]);
        run(target, &input);
    }
    globfree(&found);
}

static void keeps_its_invariants(void **state)
{
    const struct fuzz_target *target = *state;
    struct seeds seeds = {0};
    target->make_seeds(&seeds);
    array_each (seed, &seeds.inputs)
        assert_true(run(target, seed));
    run_findings(target);
    uint64_t dice = 0, taken = 0;
    for (unsigned round = 0; round < target->rounds; round++) {
        const struct buffer *seed = &seeds.inputs.items[round % seeds.inputs.count];
        AUTO_BUFFER struct buffer input = {0};
        buffer_add(&input, seed->data, seed->size);
        for (uint64_t left = 1 + next_random(&dice) % CHANGES_MAX; left; left--)
            change(&input, &dice);
        taken += run(target, &input);
    }
    /* Mutations that were all refused, or all harmless, would have tried little. */
    assert_in_range(taken, target->rounds / 100, target->rounds - target->rounds / 100);
    seeds_deinit(&seeds);
}

int main(void)
{
    if (access("tests/fuzz/found", R_OK) < 0) {
        perror("run this in the repository's root: tests/fuzz/found");
        return EXIT_USAGE;
    }
    fuzz_set_up();
    ARRAY(struct CMUnitTest) tests = {0};
    for (const struct fuzz_target *const *target = fuzz_targets; *target; target++)
        array_push(&tests, (struct CMUnitTest){(*target)->name, keeps_its_invariants,
                                               .initial_state = (void *)*target});
    int failures = _cmocka_run_group_tests("fuzz", tests.items, tests.count, NULL, NULL);
    array_deinit(&tests);
    return failures;
}
