#include "viewer/ui/tabs.h"

#include "viewer/views/lines_screen.h"
#include "viewer/views/view_list.h"

void tabs_init(struct tabs *tabs, const struct view *first_shown)
{
    *tabs = (struct tabs){0};
    for (int key = '0'; key <= '9'; key++) {
        for (size_t i = 0; i < view_choices.count; i++) {
            const struct view_screen *screen = views[i]->screen ? views[i]->screen : &lines_screen;
            if (views[i]->key != key)
                continue;
            if (views[i] == first_shown)
                tabs->current = tabs->all.count;
            array_push(&tabs->all,
                       (struct tab){views[i], screen, alloc_zeroed(screen->state_size)});
        }
    }
}

void tabs_deinit(struct tabs *tabs)
{
    array_each (tab, &tabs->all) {
        tab->screen->deinit(tab->state);
        free(tab->state);
    }
    array_deinit(&tabs->all);
}

void tabs_switch(struct tabs *tabs, enum action action, int key)
{
    size_t count = tabs->all.count, next = (tabs->current + 1) % count;
    if (action != ACTION_PICK_VIEW)
        tabs->current = action == ACTION_NEXT_VIEW ? next : (tabs->current + count - 1) % count;
    else if (key >= KEY_OF_TAB)
        tabs->current = key - KEY_OF_TAB;
    else if (tab_view(tabs, tabs->current)->key == key && tab_view(tabs, next)->key == key)
        tabs->current = next;
    else
        for (size_t i = count; i-- > 0;)
            tabs->current = tab_view(tabs, i)->key == key ? i : tabs->current;
}

const struct tab *tabs_update(struct tabs *tabs, struct view_context *context)
{
    const struct tab *tab = &tabs->all.items[tabs->current];
    context->view = tab->view;
    tab->screen->update(tab->state, context);
    return tab;
}
