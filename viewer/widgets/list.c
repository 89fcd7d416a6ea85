#include "viewer/widgets/list.h"

int64_t scroll_to(int64_t first, int64_t wanted, int64_t room, int64_t count)
{
    first = first < count - room ? first : count - room;
    first = first > wanted - room + 1 ? first : wanted - room + 1;
    first = first < wanted ? first : wanted;
    return first > 0 ? first : 0;
}

static void put_cursor(struct list *list, int cursor)
{
    cursor = cursor < list->count ? cursor : list->count - 1;
    list->cursor = cursor > 0 ? cursor : 0;
}

int list_show(struct list *list, struct area area)
{
    put_cursor(list, list->cursor);
    list->area = area;
    list->first = (int)scroll_to(list->first, list->cursor, area.rows, list->count);
    return list->first + area.rows < list->count ? list->first + area.rows : list->count;
}

bool list_move(struct list *list, enum action action)
{
    int page = list->area.rows > 2 ? list->area.rows - 1 : 1;
    const int moves[ACTIONS] = {
        [ACTION_UP] = -1,
        [ACTION_DOWN] = 1,
        [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page,
        [ACTION_FIRST] = -list->count,
        [ACTION_LAST] = list->count,
    };
    put_cursor(list, list->cursor + moves[action]);
    return moves[action];
}

enum action list_click(struct list *list, struct input click)
{
    int row = click.row - list->area.top, before = list->cursor;
    if (click.kind != INPUT_PRESS || row < 0 || row >= list->area.rows ||
        list->first + row >= list->count)
        return ACTION_NONE;
    list->cursor = list->first + row;
    return list->cursor == before ? ACTION_ENTER : ACTION_NONE;
}

int list_search_order(const struct list *list, int direction, int step)
{
    return direction ? (list->cursor + list->count + direction * (step + 1)) % list->count : step;
}
