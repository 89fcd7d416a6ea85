#define WEAK_MEMORY_ITSELF
#include "tests/ordering/weak_memory.h"

#include <assert.h>
#include <setjmp.h>
#include <stdbool.h>

#define PLACES_MAX 16
#define STORES_MAX 16 /* to one place */
#define CHOICES_MAX 4096
#define STATES_MAX (1 << 20)

/* Times count the writer's stores. */
struct store {
    uint64_t value;
    uint8_t time;
    uint8_t released; /* whoever acquires it has synchronised with all stores up to then */
};

static struct place {
    const void *address;
    size_t count;
    struct store stores[STORES_MAX]; /* the first is the zero that it began with */
} places[PLACES_MAX];

static struct data {
    uint8_t *bytes;
    size_t size; /* so many of the places, the first, are its bytes */
} data;

static size_t place_count;
static uint8_t now, last_release_fence;

static struct view {
    uint8_t floors[PLACES_MAX]; /* the oldest store that a load may return */
    uint8_t fence_would_acquire;
} view;

static struct {
    uint8_t taken, count;
} choices[CHOICES_MAX];
static size_t choices_made, choices_fixed, state_count;
static uint64_t states[STATES_MAX];
static jmp_buf next_run;

static struct place *place_at(const void *address)
{
    for (size_t i = 0; i < place_count; i++)
        if (places[i].address == address)
            return &places[i];
    assert(place_count < PLACES_MAX);
    places[place_count] = (struct place){.address = address, .count = 1};
    return &places[place_count++];
}

void weak_share(uint8_t *bytes, size_t size)
{
    data = (struct data){bytes, size};
    for (size_t i = 0; i < size; i++)
        place_at(bytes + i);
}

static void log_store(struct place *place, uint64_t value, bool releases)
{
    assert(place->count < STORES_MAX);
    now++;
    place->stores[place->count++] = (struct store){value, now, releases ? now : last_release_fence};
}

/* Those to the data are plain, and are known by what they have changed. */
static void log_plain_stores(void)
{
    for (size_t i = 0; i < data.size; i++)
        if (data.bytes[i] != places[i].stores[places[i].count - 1].value)
            log_store(&places[i], data.bytes[i], false);
}

void weak_store(uint64_t *place, uint64_t value, int order)
{
    log_plain_stores();
    log_store(place_at(place), *place = value, order == __ATOMIC_RELEASE);
}

static size_t choose(size_t count)
{
    if (count == 1)
        return 0;
    assert(choices_made < CHOICES_MAX);
    if (choices_made >= choices_fixed)
        choices[choices_made].taken = 0;
    choices[choices_made].count = count;
    return choices[choices_made++].taken;
}

static void acquire(uint8_t time)
{
    for (size_t i = 0; i < place_count; i++)
        while (view.floors[i] + 1u < places[i].count &&
               places[i].stores[view.floors[i] + 1].time <= time)
            view.floors[i]++;
}

static uint64_t load(const void *address, bool acquires)
{
    const struct place *place = place_at(address);
    uint8_t *floor = &view.floors[place - places];
    *floor += choose(place->count - *floor);
    const struct store *store = &place->stores[*floor];
    if (store->released > view.fence_would_acquire)
        view.fence_would_acquire = store->released;
    if (acquires)
        acquire(store->released);
    return store->value;
}

uint64_t weak_load(const uint64_t *place, int order)
{
    return load(place, order == __ATOMIC_ACQUIRE);
}

void weak_fence(int order)
{
    if (order == __ATOMIC_ACQUIRE) {
        acquire(view.fence_would_acquire);
    } else {
        assert(order == __ATOMIC_RELEASE);
        log_plain_stores();
        last_release_fence = now;
    }
}

void weak_copy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = load((const uint8_t *)from + i, false);
}

void weak_give_up(void)
{
    longjmp(next_run, 1);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

void weak_checkpoint(uint64_t own)
{
    if (choices_made < choices_fixed) /* on the way back to where the last run chose otherwise */
        return;
    uint64_t state = mix(mix(1, own), view.fence_would_acquire);
    for (size_t i = 0; i < place_count; i++)
        state = mix(state, view.floors[i]);
    size_t slot = state % STATES_MAX;
    for (; states[slot]; slot = (slot + 1) % STATES_MAX)
        if (states[slot] == state)
            weak_give_up();
    states[slot] = state;
    state_count++;
    assert(state_count < STATES_MAX / 2);
}

/* Returns false once all have been tried. */
static bool change_last_choice(void)
{
    while (choices_made && ++choices[choices_made - 1].taken == choices[choices_made - 1].count)
        choices_made--;
    choices_fixed = choices_made;
    return choices_made;
}

size_t weak_explore(void (*reader)(void))
{
    log_plain_stores();
    do {
        view = (struct view){0};
        choices_made = 0;
        if (setjmp(next_run) == 0)
            reader();
    } while (change_last_choice());
    return state_count;
}
