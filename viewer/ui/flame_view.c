/* The flame graph, with its root at the top and callees below their callers. */
#include "viewer/analysis/flame.h"
#include "viewer/ui/view.h"

#define NAMED_FROM_WIDTH 4 /* a narrower box could show nothing of a name, so none is made */
#define CALLERS_SHOWN 2    /* above a box that was zoomed in on */

struct flame_state {
    struct flame flame;
    bool all_frames; /* as when the ids below were taken */
    uint32_t cursor, zoom;
    ARRAY(uint32_t) earlier_zooms;
    int first;
    bool zoom_is_new;
};

static void deinit(void *self)
{
    struct flame_state *state = self;
    flame_deinit(&state->flame);
    array_deinit(&state->earlier_zooms);
}

static const struct call_tree *tree_for(struct flame_state *state, struct study *study)
{
    if (state->all_frames != study->choice.all_frames) {
        deinit(state);
        *state = (struct flame_state){.all_frames = study->choice.all_frames};
    }
    const struct call_tree *tree = study_tree(study);
    /* A filter or the mode may have left nothing of what we were zoomed in on. */
    while (state->zoom != CALL_ROOT && !tree->calls.items[state->zoom].total)
        state->zoom = tree->calls.items[state->zoom].parent;
    return tree;
}

/* Returns the index of the cursor's box. */
static size_t lay_out(struct flame_state *state, struct study *study, struct area area)
{
    const struct call_tree *tree = tree_for(state, study);
    flame_compute(&state->flame, tree, state->zoom, area.columns);
    return flame_find(&state->flame, tree, state->cursor);
}

static void draw_box(struct study *study, const struct flame_box *box, int y, bool is_selected,
                     bool is_odd)
{
    const struct call *call = &study->tree.calls.items[box->call];
    enum style style = style_of_function(&study->feed->profile, call->function) + 1 + is_odd;
    style = is_selected ? STYLE_SELECTED : style;
    paint_text(y, box->left, style, paint_symbol("\u258f", "|"));
    const char *name = box->call == CALL_ROOT ? "all"
                       : box->width < NAMED_FROM_WIDTH
                           ? ""
                           : names_function(study->names, call->function);
    paint_field(y, box->left + 1, box->width - 1, style, name);

    struct short_text share = text_percent(study_share(study, call->total));
    int share_width = paint_width(share.text);
    if (paint_width(name) + share_width + 4 <= box->width)
        paint_text(y, box->left + box->width - share_width - 1, style, share.text);
}

static struct selection draw(void *self, struct study *study, struct area area)
{
    struct flame_state *state = self;
    size_t cursor = lay_out(state, study, area);
    const struct flame_box *boxes = state->flame.boxes.items;
    if (state->zoom_is_new)
        state->first =
            boxes[flame_find(&state->flame, &study->tree, state->zoom)].depth - CALLERS_SHOWN;
    state->zoom_is_new = false;
    state->first = scroll_to(state->first, boxes[cursor].depth, area.rows,
                             boxes[state->flame.boxes.count - 1].depth + 1);

    bool is_odd = false;
    array_each (box, &state->flame.boxes) {
        is_odd = box > boxes && box[-1].depth == box->depth ? !is_odd : box->depth % 2;
        if (box->depth >= state->first && box->depth < state->first + area.rows)
            draw_box(study, box, area.top + box->depth - state->first, box == &boxes[cursor],
                     is_odd);
    }
    const struct call *call = &study->tree.calls.items[boxes[cursor].call];
    return (struct selection){call->function, 0, call->self, call->total};
}

static void zoom_in(struct flame_state *state, uint32_t call)
{
    if (call != state->zoom)
        array_push(&state->earlier_zooms, state->zoom);
    state->cursor = state->zoom = call;
    state->zoom_is_new = true;
}

static uint32_t descend(const struct flame_state *state, const struct call *calls, uint32_t call,
                        int levels)
{
    /* Boxes come row by row and largest first, so one pass follows the largest callees down. */
    array_each (box, &state->flame.boxes) {
        if (levels && box->call != CALL_ROOT && calls[box->call].parent == call) {
            call = box->call;
            levels--;
        }
    }
    return call;
}

static uint32_t ascend(const struct call *calls, uint32_t call, int levels)
{
    for (; levels > 0; levels--)
        call = calls[call].parent;
    return call;
}

static uint32_t neighbour(const struct flame *flame, size_t index, int side)
{
    size_t other = index + side;
    bool exists = other < flame->boxes.count &&
                  flame->boxes.items[other].depth == flame->boxes.items[index].depth;
    return flame->boxes.items[exists ? other : index].call;
}

static bool act(void *self, struct study *study, struct area area, enum action action)
{
    struct flame_state *state = self;
    size_t index = lay_out(state, study, area);
    const struct call *calls = study->tree.calls.items;
    uint32_t call = state->flame.boxes.items[index].call;
    switch (action) {
    case ACTION_UP:
    case ACTION_PAGE_UP:
        state->cursor = ascend(calls, call, action == ACTION_UP ? 1 : area.rows);
        break;
    case ACTION_DOWN:
    case ACTION_PAGE_DOWN:
        state->cursor = descend(state, calls, call, action == ACTION_DOWN ? 1 : area.rows);
        break;
    case ACTION_FIRST:
        state->cursor = CALL_ROOT;
        break;
    case ACTION_LAST:
        state->cursor = descend(state, calls, call, INT32_MAX);
        break;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        state->cursor = neighbour(&state->flame, index, action == ACTION_LEFT ? -1 : 1);
        break;
    case ACTION_ENTER:
        zoom_in(state, call);
        break;
    case ACTION_BACK:
        if (state->zoom == CALL_ROOT)
            return false;
        state->cursor = state->zoom;
        state->zoom = state->earlier_zooms.count
                          ? state->earlier_zooms.items[--state->earlier_zooms.count]
                          : CALL_ROOT;
        state->zoom_is_new = true;
        break;
    default:
        break;
    }
    return true;
}

static void reveal(void *self, struct study *study, uint32_t function)
{
    const struct call_tree *tree = tree_for(self, study);
    const struct call *largest = NULL;
    array_each (call, &tree->calls)
        if (call->function == function && (!largest || call->total > largest->total))
            largest = call;
    if (largest)
        zoom_in(self, largest - tree->calls.items);
}

const struct view flame_view = {
    .name = "flame",
    .own_keys = ACTION_BIT(ACTION_BACK) | ACTION_BIT(ACTION_ALL_FRAMES),
    .state_size = sizeof(struct flame_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
    .reveal = reveal,
};
