#include "viewer/ui/terminal.h"

#include "common/clock.h"
#include "viewer/ui/paint.h"
#include "viewer/ui/screen.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <unistd.h>

#define UPDATE_INTERVAL (500 * MILLISECOND)
#define UPDATE_INTERVAL_WHILE_EMPTY (50 * MILLISECOND)
#define ESCAPE_DELAY_MS 25

static void restore(void)
{
    if (!isendwin())
        endwin();
}

static void on_fatal_signal(int number)
{
    endwin(); // NOLINT(bugprone-signal-handler): a wrecked terminal is the greater harm
    raise(number);
}

static void restore_on_any_end(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV, SIGABRT, SIGFPE, SIGILL};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND},
                  NULL);
    atexit(restore);
}

static bool can_show_a_screen(void)
{
    int ignored;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
        setupterm(NULL, STDOUT_FILENO, &ignored) != OK)
        return false;
    bool can_move_cursor = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can_move_cursor;
}

/* Returns false when it is time to go. */
static bool take_keys(struct screen *screen, uint64_t until)
{
    uint64_t now = clock_now();
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, until > now ? (int)((until - now) / MILLISECOND) + 1 : 0) > 0 &&
        (input.revents & ~POLLIN))
        return false; /* the terminal is gone */
    for (int key; (key = getch()) != ERR;) {
        if (key != KEY_RESIZE && !screen_press(screen, key))
            return false;
        screen_draw(screen);
    }
    return true;
}

bool terminal_run(struct study *study)
{
    setlocale(LC_CTYPE, "");
    if (!can_show_a_screen() || !newterm(NULL, stdout, stdin))
        return false;
    restore_on_any_end();
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    paint_init();

    struct screen *screen = screen_create(study);
    uint64_t next_update = 0;
    do {
        if (clock_now() >= next_update) {
            screen_update(screen);
            screen_draw(screen);
            next_update =
                clock_now() + (study->total ? UPDATE_INTERVAL : UPDATE_INTERVAL_WHILE_EMPTY);
        }
    } while (take_keys(screen, next_update));
    screen_destroy(screen);
    restore();
    return true;
}
