#include "viewer/ui/keys.h"

#include "common/alloc.h"

#include <curses.h>

#define ESCAPE 27

const struct binding bindings[] = {
    {ACTION_NEXT_VIEW, {'\t'}, "Tab", "view", "next view; Shift-Tab, the one before"},
    {ACTION_PREVIOUS_VIEW, {KEY_BTAB}, NULL, NULL, NULL},
    {ACTION_PICK_VIEW, {0}, "1 to 5", NULL, "the view with that number"},
    {ACTION_UP, {KEY_UP, 'k'}, "Up, k", NULL, "the row above; in flame, the caller"},
    {ACTION_DOWN, {KEY_DOWN, 'j'}, "Down, j", NULL, "the row below; in flame, the largest callee"},
    {ACTION_LEFT,
     {KEY_LEFT, 'h'},
     "Left, h",
     NULL,
     "flame: the box to the left; Right or l, to the right"},
    {ACTION_RIGHT, {KEY_RIGHT, 'l'}, NULL, NULL, NULL},
    {ACTION_PAGE_UP, {KEY_PPAGE}, "PgUp", NULL, "a screen up; PgDn, down"},
    {ACTION_PAGE_DOWN, {KEY_NPAGE}, NULL, NULL, NULL},
    {ACTION_FIRST, {KEY_HOME, 'g'}, "Home, g", NULL, "to the top; End or G, to the bottom"},
    {ACTION_LAST, {KEY_END, 'G'}, NULL, NULL, NULL},
    {ACTION_ENTER,
     {'\n', '\r', KEY_ENTER},
     "Enter",
     "zoom",
     "flame graph of the selected box, function or thread"},
    {ACTION_BACK, {ESCAPE, KEY_BACKSPACE, 127}, "Esc", "back", "zoom out; then drop the filter"},
    {ACTION_SORT, {'s'}, "s", "sort", "top: sort by self or by total time"},
    {ACTION_GROUP, {'b'}, "b", "by", "cuda: by call, by kernel or by calling line"},
    {ACTION_ALL_FRAMES,
     {'a'},
     "a",
     "frames",
     "show or fold interpreter, dispatcher and start-up frames"},
    {ACTION_ALL_THREADS, {'t'}, "t", "parked", "show or fold parked helper threads"},
    {ACTION_MODE, {'m'}, "m", "mode", "switch between wall and CPU time"},
    {ACTION_FILTER,
     {'f'},
     "f",
     "filter",
     "only the selected thread; again, its process, its rank, all"},
    {ACTION_PAUSE, {'p', ' '}, "p", "pause", "pause the screen; collection goes on"},
    {ACTION_HELP, {'?', KEY_F(1)}, "?", "help", "this help"},
    {ACTION_QUIT, {'q', KEY_F(10)}, "q", "quit", "quit; the agent and the job go on"},
};

const size_t binding_count = COUNT_OF(bindings);

enum action action_of_key(int key)
{
    if (key >= '1' && key <= '9')
        return ACTION_PICK_VIEW;
    for (size_t i = 0; key && i < binding_count; i++)
        for (size_t k = 0; k < COUNT_OF(bindings[i].keys); k++)
            if (bindings[i].keys[k] == key)
                return bindings[i].action;
    return ACTION_NONE;
}
