/* The terminal: taken over, read from, and restored however the program ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns false, having touched nothing, if there is no terminal that can show a screen. Either may
 * be called again. */
bool terminal_open(void);
void terminal_close(void);

enum input_kind {
    INPUT_NONE,
    INPUT_KEY, /* the wheel gives arrow keys */
    INPUT_PRESS,
    INPUT_RELEASE,
    INPUT_RESIZE,
    INPUT_GONE, /* the terminal has been closed */
};

struct input {
    enum input_kind kind;
    int key;
    int row, column;
};

/* Waits until that time, or until `other`, unless it is negative, can be read. */
struct input terminal_read(uint64_t until, int other);
