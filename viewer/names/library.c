#include "viewer/names/library.h"

#include "common/text.h"
#include "viewer/names/debuginfod.h"

enum progress {
    NOT_ASKED,
    PENDING,
    DONE
};

/* Of the symbols or the lines: read from the files here, and perhaps again from a download. */
struct stack_class {
    enum progress progress;
    bool is_lacking, used_download;
};

struct table {
    struct elf_file *file;
    struct symbols *symbols;
};

struct query {
    struct library *library;
    uint64_t address;
    struct source_chain chain;
    bool is_answered;
};

struct library {
    struct module_identity identity;
    const struct library_options *options;
    struct stack_class of_table, of_lines;
    enum progress of_download;
    struct table table, earlier_table; /* kept, since a work item may be mapping files meanwhile */
    struct dwarf_lines *lines;         /* only work items look into it */
    char *download;
    ARRAY(struct query *) queries;
    struct idmap query_ids;
};

/* What a work item has to itself. */
struct errand {
    struct library *library;
    struct module_identity identity;
    const struct work_queue *queue;
    struct table table;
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

static void table_deinit(struct table *table)
{
    symbols_destroy(table->symbols);
    elf_file_destroy(table->file);
}

void library_destroy(struct library *library)
{
    if (!library)
        return;
    array_each (query, &library->queries) {
        source_chain_deinit(&(*query)->chain);
        free(*query);
    }
    array_deinit(&library->queries);
    idmap_deinit(&library->query_ids);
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

static void run_errand(struct library *library, enum progress *progress, struct work_item item)
{
    struct errand errand = {
        .library = library, .identity = library->identity, .queue = library->options->queue};
    errand.identity.download = library->download;
    item.context = alloc_copy(&errand, sizeof(errand));
    *progress = PENDING;
    submit(library, item);
}

static void fetch(void *context)
{
    struct errand *errand = context;
    errand->download = debuginfod_fetch(errand->identity.build_id, errand->queue);
}

static void take_download(void *context)
{
    AUTO_FREE struct errand *errand = context;
    errand->library->download = errand->download;
    errand->library->of_download = DONE;
}

static void read_table(void *context)
{
    struct errand *errand = context;
    errand->table.file = symbol_file_find(&errand->identity);
    errand->table.symbols = errand->table.file ? symbols_create(errand->table.file) : NULL;
}

static void take_table(void *context)
{
    AUTO_FREE struct errand *errand = context;
    struct library *library = errand->library;
    library->earlier_table = library->table;
    library->table = errand->table;
    library->of_table.is_lacking = !errand->table.file || symbols_are_stripped(errand->table.file);
    library->of_table.progress = DONE;
}

static void read_lines(void *context)
{
    struct errand *errand = context;
    errand->lines = dwarf_lines_create(symbol_file_find_dwarf(&errand->identity));
}

static void take_lines(void *context)
{
    AUTO_FREE struct errand *errand = context;
    errand->library->lines = errand->lines;
    errand->library->of_lines.is_lacking = !errand->lines;
    errand->library->of_lines.progress = DONE;
}

/* Takes the reading as far as it goes without waiting, and returns whether it is final. */
static bool advance(struct library *library, struct stack_class *reading, struct work_item read)
{
    if (reading->progress == NOT_ASKED) {
        reading->used_download = library->download != NULL;
        run_errand(library, &reading->progress, read);
    }
    if (reading->progress == PENDING)
        return false;
    if (!reading->is_lacking || reading->used_download || !library->options->may_download ||
        !library->identity.build_id.size)
        return true;
    if (library->of_download == NOT_ASKED)
        run_errand(library, &library->of_download,
                   (struct work_item){WORK_NETWORK, "asking debuginfod for", .work = fetch,
                                      .finish = take_download});
    if (!library->download)
        return library->of_download == DONE;
    reading->progress = NOT_ASKED;
    return advance(library, reading, read);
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

static void answer(void *context)
{
    struct query *query = context;
    query->chain = dwarf_lines_find(query->library->lines, query->address);
}

static void take_answer(void *context)
{
    ((struct query *)context)->is_answered = true;
}

const struct source_chain *library_source(struct library *library, uint64_t address)
{
    uint32_t id = idmap_get(&library->query_ids, address);
    if (!id) {
        struct query *query =
            alloc_copy(&(struct query){library, .address = address}, sizeof(*query));
        array_push(&library->queries, query);
        idmap_put(&library->query_ids, address, id = library->queries.count);
        submit(library, (struct work_item){WORK_FILES, "finding lines in", NULL, answer,
                                           take_answer, query});
    }
    const struct query *query = library->queries.items[id - 1];
    return query->is_answered ? &query->chain : NULL;
}
