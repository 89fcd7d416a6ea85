/* The real screen on a profile of 100,000 different stacks: how much naming does one screen do? */
#include "tests/unit/support.h"

#include "common/file_open.h"
#include "viewer/export/export.h"
#include "viewer/ui/screen.h"
#include "viewer/widgets/paint.h"

#include <curses.h>
#include <fcntl.h>

#define STACKS 100000
#define NATIVES 10000
#define PYTHONS 1000
#define ROWS 40
#define COLUMNS 120

/* Real C++ symbols in this very program, one byte each: lazy::f10000(int) and so on. */
__asm__(".pushsection .text\n.altmacro\n"
        ".macro lazy n\n.type _ZN4lazy6f\\n\\()Ei, %function\n_ZN4lazy6f\\n\\()Ei: .byte 0\n"
        ".size _ZN4lazy6f\\n\\()Ei, 1\n.endm\n"
        ".set n, 10000\n.rept 10000\nlazy %n\n.set n, n + 1\n.endr\n"
        ".noaltmacro\n.popsection");

static void write_stacks(struct test_ring *ring)
{
    static struct stack_code codes[PYTHONS];
    for (size_t i = 0; i < PYTHONS; i++)
        codes[i] = (struct stack_code){.name = "step", .file = "lazy.py", .first_line = i + 1};
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY);
    struct elf_file *self = elf_file_open(fd);
    struct stack_module module = {.path = path, .build_id = elf_file_build_id(self)};
    uint64_t first = symbols_address_of(self, "_ZN4lazy6f10000Ei"), seed = 0;

    for (uint64_t i = 0; i < STACKS; i++) {
        /* Two wide levels, for the flame graph to show; the next two make each stack unique. */
        uint64_t natives[] = {i % 3, 3 + i % 7, i % NATIVES, next_random(&seed) % NATIVES};
        struct stack_frame frames[6] = {python_frame(&codes[0], 1)};
        for (size_t k = 0; k < COUNT_OF(natives); k++)
            frames[1 + k] = (struct stack_frame){.kind = RING_FRAME_NATIVE,
                                                 .module = &module,
                                                 .address = first + natives[k],
                                                 .start = first + natives[k]};
        frames[5] = python_frame(&codes[i / NATIVES * 100 + i % 100], 1);
        test_ring_write(ring, frames, COUNT_OF(frames), TEST_PERIOD);
    }
    elf_file_destroy(self);
}

static bool screen_shows(const char *text)
{
    char line[COLUMNS + 1];
    for (int row = 0; row < ROWS; row++)
        if (mvinnstr(row, 0, line, COLUMNS) != ERR && strstr(line, text))
            return true;
    return false;
}

static void screen_press(struct screen *screen, int key)
{
    screen_take(screen, (struct input){INPUT_KEY, .key = key});
}

/* Draws, and checks the work done since the last check. */
static void draw_within(struct screen *screen, const struct analysis *analysis, uint64_t most,
                        uint64_t most_lines, struct names_effort *before)
{
    screen_draw(screen);
    struct names_effort now = names_effort(analysis->names);
    print_message("%lu lookups, %lu names formatted\n", now.lookups - before->lookups,
                  now.formatted - before->formatted);
    assert_in_range(now.lookups - before->lookups, 0, most);
    assert_in_range(now.formatted - before->formatted, 0, most);
    assert_in_range(now.lines - before->lines, 0, most_lines);
    *before = now;
}

TEST(one_screen_formats_about_a_screenful)
{
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_DEFAULT);
    write_stacks(&ring);
    struct feed *feed = test_ring_read();
    assert_int_equal(feed->profile.stacks.count - 1, STACKS);

    struct monitor monitor;
    struct error error;
    assert_int_equal(monitor_init(&monitor, feed, &(struct query){0}, false, &error), 0);
    struct analysis *analysis = &monitor.analysis;
    analysis_tree(analysis);
    struct names_effort effort = names_effort(analysis->names);
    assert_int_equal(effort.tables + effort.lookups + effort.formatted + effort.lines, 0);

    FILE *nowhere = fopen("/dev/null", "r+e");
    SCREEN *terminal = newterm("vt100", nowhere, nowhere);
    assert_non_null(terminal);
    resizeterm(ROWS, COLUMNS);
    paint_init();
    struct screen *screen = screen_create(&monitor, (struct arrangement){0});
    draw_within(screen, analysis, ROWS, ROWS, &effort);
    assert_true(screen_shows("MOSTLY"));
    screen_press(screen, '1');
    draw_within(screen, analysis, ROWS, 0, &effort);
    assert_true(screen_shows("step (lazy.py:"));

    screen_press(screen, 's');
    draw_within(screen, analysis, ROWS, 0, &effort);
    assert_true(screen_shows("lazy::f10001"));
    draw_within(screen, analysis, 1, 0, &effort); /* again: just the selection's full name */
    screen_press(screen, KEY_END);
    draw_within(screen, analysis, ROWS, 0, &effort);
    screen_press(screen, '3');
    draw_within(screen, analysis, ROWS, 0, &effort);
    assert_true(screen_shows("lazy::f10002"));

    /* The counters do count: an export needs every name. */
    format_named("folded")->write(analysis, nowhere);
    assert_in_range(names_effort(analysis->names).lookups, NATIVES, NATIVES);
    assert_in_range(names_effort(analysis->names).lines, PYTHONS, PYTHONS);

    screen_destroy(screen);
    endwin();
    delscreen(terminal);
    fclose(nowhere);
    monitor_deinit(&monitor);
    feed_destroy(feed);
    test_ring_deinit(&ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_screen_formats_about_a_screenful)};
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
