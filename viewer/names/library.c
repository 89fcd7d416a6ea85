#include "viewer/names/library.h"

#include "common/text.h"
#include "viewer/names/debuginfod.h"

enum progress {
    NOT_ASKED,
    PENDING,
    DONE
};

/* How far the symbols, or the lines, have been read: from local files, then from a download. */
struct read_state {
    enum progress progress;
    bool is_lacking, used_download;
};

struct symbol_table {
    struct elf_file *file;
    struct symbols *symbols;
};

struct lookup {
    struct library *library;
    uint64_t address;
    struct source_chain chain;
    bool is_done;
};

struct library {
    struct module_identity identity;
    const struct library_options *options;
    struct read_state of_table, of_lines;
    enum progress of_download;
    struct symbol_table table;
    struct symbol_table earlier_table; /* not freed: a work item may be mapping files meanwhile */
    struct dwarf_lines *lines;         /* only work items look into it */
    char *download;
    ARRAY(struct lookup *) lookups;
    struct idmap lookup_ids;
};

/* The input and result of one work item, which no other thread touches meanwhile. */
struct load {
    struct library *library;
    struct module_identity identity;
    const struct work_queue *queue;
    struct symbol_table table;
    struct dwarf_lines *lines;
    char *download;
};

struct library *library_create(struct module_identity identity,
                               const struct library_options *options)
{
    struct library *library = alloc_zeroed(sizeof(*library));
    *library = (struct library){.identity = identity, .options = options};
    return library;
}

static void table_deinit(struct symbol_table *table)
{
    symbols_destroy(table->symbols);
    elf_file_destroy(table->file);
}

void library_destroy(struct library *library)
{
    if (!library)
        return;
    array_each (lookup, &library->lookups) {
        source_chain_deinit(&(*lookup)->chain);
        free(*lookup);
    }
    array_deinit(&library->lookups);
    idmap_deinit(&library->lookup_ids);
    table_deinit(&library->table);
    table_deinit(&library->earlier_table);
    dwarf_lines_destroy(library->lines);
    free(library->download);
    free(library);
}

static void submit(struct library *library, struct work_item item)
{
    item.subject = text_basename(library->identity.path);
    work_queue_submit(library->options->queue, item);
}

static void start_load(struct library *library, enum progress *progress, struct work_item item)
{
    struct load load = {
        .library = library, .identity = library->identity, .queue = library->options->queue};
    load.identity.download = library->download;
    item.context = alloc_copy(&load, sizeof(load));
    *progress = PENDING;
    submit(library, item);
}

static void fetch(void *context)
{
    struct load *load = context;
    load->download = debuginfod_fetch(load->identity.build_id, load->queue);
}

static void take_download(void *context)
{
    AUTO_FREE struct load *load = context;
    load->library->download = load->download;
    load->library->of_download = DONE;
}

static void read_table(void *context)
{
    struct load *load = context;
    load->table.file = symbol_file_find(&load->identity);
    load->table.symbols = load->table.file ? symbols_create(load->table.file) : NULL;
}

static void take_table(void *context)
{
    AUTO_FREE struct load *load = context;
    struct library *library = load->library;
    library->earlier_table = library->table;
    library->table = load->table;
    library->of_table.is_lacking = !load->table.file || symbols_are_stripped(load->table.file);
    library->of_table.progress = DONE;
}

static void read_lines(void *context)
{
    struct load *load = context;
    load->lines = dwarf_lines_create(symbol_file_find_dwarf(&load->identity));
}

static void take_lines(void *context)
{
    AUTO_FREE struct load *load = context;
    load->library->lines = load->lines;
    load->library->of_lines.is_lacking = !load->lines;
    load->library->of_lines.progress = DONE;
}

/* Starts whatever work is due, without waiting for it. Returns whether the result is final. */
static bool advance(struct library *library, struct read_state *state, struct work_item read)
{
    if (state->progress == NOT_ASKED) {
        state->used_download = library->download != NULL;
        start_load(library, &state->progress, read);
    }
    if (state->progress == PENDING)
        return false;
    if (!state->is_lacking || state->used_download || !library->options->may_download ||
        !library->identity.build_id.size)
        return true;
    if (library->of_download == NOT_ASKED)
        start_load(library, &library->of_download,
                   (struct work_item){WORK_NETWORK, "asking debuginfod for", .work = fetch,
                                      .finish = take_download});
    if (!library->download)
        return library->of_download == DONE;
    state->progress = NOT_ASKED;
    return advance(library, state, read);
}

const struct symbols *library_symbols(struct library *library, bool *is_final)
{
    *is_final = advance(library, &library->of_table,
                        (struct work_item){WORK_FILES, "reading symbols of", .work = read_table,
                                           .finish = take_table});
    return library->table.symbols;
}

bool library_has_lines(struct library *library, bool *is_final)
{
    *is_final = advance(library, &library->of_lines,
                        (struct work_item){WORK_FILES, "reading lines of", .work = read_lines,
                                           .finish = take_lines});
    return library->lines != NULL;
}

bool library_has_read_lines(const struct library *library)
{
    return library->lines != NULL;
}

static void find_source(void *context)
{
    struct lookup *lookup = context;
    lookup->chain = dwarf_lines_find(lookup->library->lines, lookup->address);
}

static void take_source(void *context)
{
    ((struct lookup *)context)->is_done = true;
}

const struct source_chain *library_source(struct library *library, uint64_t address)
{
    uint32_t index = idmap_index(&library->lookup_ids, address);
    if (index == library->lookups.count) {
        struct lookup *lookup =
            alloc_copy(&(struct lookup){library, .address = address}, sizeof(*lookup));
        array_push(&library->lookups, lookup);
        submit(library, (struct work_item){WORK_FILES, "finding lines in", NULL, find_source,
                                           take_source, lookup});
    }
    const struct lookup *lookup = library->lookups.items[index];
    return lookup->is_done ? &lookup->chain : NULL;
}
