#include "viewer/ui/view.h"

int cursor_after(enum action action, int cursor, int count, struct area area)
{
    int page = area.rows > 2 ? area.rows - 1 : 1;
    const int moves[ACTION_QUIT + 1] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,       [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = -count, [ACTION_LAST] = count,
    };
    cursor += moves[action];
    cursor = cursor < count ? cursor : count - 1;
    return cursor > 0 ? cursor : 0;
}

int scroll_to(int first, int row, int rows, int count)
{
    first = first < count - rows ? first : count - rows;
    first = first > row - rows + 1 ? first : row - rows + 1;
    first = first < row ? first : row;
    return first > 0 ? first : 0;
}
