#include "agent/process/page_notes.h"

#include "common/clock.h"
#include "common/minmax.h"

#define CHANGE_MIN (128 << 10)
#define STILL_MAX (12 * SECOND) /* a worker's own pages are counted only now and then */
#define RISES_MIN 5             /* noise does that in one stretch of 720 */

static const uint64_t lengths[PAGE_NOTES_LENGTHS] = {700 * MILLISECOND, 2500 * MILLISECOND,
                                                     9500 * MILLISECOND};

static void end_stretch(struct size_floor *floor, uint64_t time)
{
    bool rises = floor->level && floor->lowest >= floor->level + CHANGE_MIN;
    bool falls = floor->lowest + CHANGE_MIN <= floor->level;
    if (!rises && !falls && floor->level && time < floor->level_since + STILL_MAX)
        return;
    floor->rises = rises ? floor->rises + 1 : 0;
    floor->level = floor->lowest;
    floor->level_since = time;
}

void page_notes_add_size(struct page_notes *notes, uint64_t size, uint64_t time)
{
    for (int i = 0; i < PAGE_NOTES_LENGTHS; i++) {
        struct size_floor *floor = &notes->floors[i];
        if (floor->since && time < floor->since + lengths[i]) {
            floor->lowest = min_u64(floor->lowest, size);
            continue;
        }
        end_stretch(floor, time);
        floor->since = time;
        floor->lowest = size;
    }
}

bool page_notes_show_growth(const struct page_notes *notes)
{
    for (int i = 0; i < PAGE_NOTES_LENGTHS; i++)
        if (notes->floors[i].rises >= RISES_MIN)
            return true;
    return false;
}
