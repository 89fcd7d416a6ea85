#include "viewer/widgets/terminal.h"

#include "viewer/widgets/built_in.h"
#include "viewer/widgets/keys.h"
#include "viewer/widgets/paint.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 25
#define MOUSE_EVENTS_MAX 8
#define WAIT_MAX_MS 60000
#define EMPTY_READS_MAX 100 /* of a terminal that says it has input; then it has none to give */

/* Keys are read through a pad, since reading through a window would paint it. */
static WINDOW *keyboard;
static struct termios first_modes;

void terminal_close(void)
{
    if (keyboard && !isendwin())
        endwin();
}

static void on_fatal_signal(int number)
{
    if (keyboard)
        endwin(); // NOLINT(bugprone-signal-handler): a wrecked terminal is the greater harm
    else if (tcgetpgrp(STDOUT_FILENO) <= 0 || tcgetpgrp(STDOUT_FILENO) == getpgrp())
        tcsetattr(STDOUT_FILENO, TCSANOW, &first_modes); /* curses is only half set up */
    raise(number);
}

static void restore_on_any_end(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV, SIGABRT, SIGFPE, SIGILL};
    tcgetattr(STDOUT_FILENO, &first_modes);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND},
                  NULL);
    atexit(terminal_close);
}

/* Sets `type` to the terminal's name, if that is not $TERM. */
static bool can_show_a_screen(const char **type)
{
    int ignored;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;
    if (setupterm(NULL, STDOUT_FILENO, &ignored) != OK) {
        *type = built_in_offer_terminal();
        if (!*type || setupterm(*type, STDOUT_FILENO, &ignored) != OK)
            return false;
    }
    bool can_move_cursor = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can_move_cursor;
}

/* Terminals disagree on these, and TERM often names another than the one in use. */
static void define_common_keys(void)
{
    static const struct {
        const char *sequence;
        int key;
    } keys[] = {{"\033[1~", KEY_HOME}, {"\033[H", KEY_HOME}, {"\033OH", KEY_HOME},
                {"\033[4~", KEY_END},  {"\033[F", KEY_END},  {"\033OF", KEY_END}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!key_defined(keys[i].sequence))
            define_key(keys[i].sequence, keys[i].key);
}

bool terminal_open(void)
{
    if (keyboard)
        return true;
    const char *type = NULL;
    if (!can_show_a_screen(&type))
        return false;
    restore_on_any_end();
    if (!newterm(type, stdout, stdin))
        return false;
    keyboard = newpad(1, 1);
    cbreak();
    noecho();
    nodelay(keyboard, TRUE);
    keypad(keyboard, TRUE);
    define_common_keys();
    set_escdelay(ESCAPE_DELAY_MS);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    curs_set(0);
    paint_init();
    return true;
}

/* After an escape. A key that curses does not know must not be taken for those that spell it. */
static bool skip_unknown_sequence(void)
{
    int next = wgetch(keyboard);
    if (next != '[') {
        if (next != ERR)
            ungetch(next);
        return false;
    }
    do
        next = wgetch(keyboard);
    while (next >= ' ' && next < '@');
    return true;
}

/* Curses gives one key for mouse events that come together, and then the latest of them first. */
static struct {
    MEVENT events[MOUSE_EVENTS_MAX];
    size_t count;
} unread;

static struct input next_mouse_input(void)
{
    if (!unread.count)
        return (struct input){.kind = INPUT_NONE};
    MEVENT mouse = unread.events[--unread.count];
    if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (struct input){INPUT_KEY, .key = mouse.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN};
    return (struct input){mouse.bstate & BUTTON1_PRESSED    ? INPUT_PRESS
                          : mouse.bstate & BUTTON1_RELEASED ? INPUT_RELEASE
                                                            : INPUT_NONE,
                          .row = mouse.y, .column = mouse.x};
}

static struct input input_of(int key)
{
    if (key == KEY_ESCAPE && skip_unknown_sequence())
        return (struct input){.kind = INPUT_NONE};
    if (key != KEY_MOUSE)
        return (struct input){key == KEY_RESIZE ? INPUT_RESIZE : INPUT_KEY, .key = key};
    while (unread.count < MOUSE_EVENTS_MAX && getmouse(&unread.events[unread.count]) == OK)
        unread.count++;
    return next_mouse_input();
}

struct input terminal_read(uint64_t until, int other)
{
    static int empty_reads;
    if (unread.count)
        return next_mouse_input();
    int key = wgetch(keyboard);
    if (key == ERR) {
        struct pollfd ready[] = {{STDIN_FILENO, POLLIN, 0}, {other, POLLIN, 0}};
        uint64_t wait = sub_sat(until, clock_now());
        poll(ready, COUNT_OF(ready), wait ? (int)min_u64(wait / MILLISECOND + 1, WAIT_MAX_MS) : 0);
        key = wgetch(keyboard);
        empty_reads = key == ERR && ready[0].revents ? empty_reads + 1 : 0;
        if ((ready[0].revents & ~POLLIN) || empty_reads > EMPTY_READS_MAX)
            return (struct input){.kind = INPUT_GONE};
    }
    return key == ERR ? (struct input){.kind = INPUT_NONE} : input_of(key);
}
