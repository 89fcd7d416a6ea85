/* Preloaded into the viewer: a signal comes just when curses has changed the terminal's modes, and
 * the viewer has yet to finish setting it up. */
#include <signal.h>
#include <stddef.h>

void *newpad(int rows, int columns);

void *newpad(int rows, int columns)
{
    (void)rows, (void)columns;
    raise(SIGTERM);
    return NULL;
}
