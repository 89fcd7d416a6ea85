/* Runs the target that $FUZZ names under libFuzzer. With $FUZZ_FOLDER, it first writes there the
 * target's seeds, into corpus/, and the dictionary. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target;

static FILE *create(const char *folder, const char *name)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    if (!file) {
        perror(path);
        exit(EXIT_FAILED);
    }
    return file;
}

static void write_seeds(const char *folder)
{
    struct seeds seeds = {0};
    target->make_seeds(&seeds);
    array_each (seed, &seeds.inputs) {
        AUTO_FREE char *name = alloc_printf("corpus/seed-%td", seed - seeds.inputs.items);
        FILE *file = create(folder, name);
        fwrite(seed->data, 1, seed->size, file);
        fclose(file);
    }
    seeds_deinit(&seeds);
}

static void write_dictionary(const char *folder)
{
    FILE *file = create(folder, "dictionary");
    for (const struct span *word = fuzz_words; word->size; word++) {
        fputc('"', file);
        for (size_t i = 0; i < word->size; i++)
            fprintf(file, "\\x%02x", word->data[i]);
        fputs("\"\n", file);
    }
    fclose(file);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ"), *folder = getenv("FUZZ_FOLDER");
    AUTO_BUFFER struct buffer names = {0};
    for (const struct fuzz_target *const *each = fuzz_targets; *each; each++) {
        target = name && strcmp((*each)->name, name) == 0 ? *each : target;
        buffer_printf(&names, " %s", (*each)->name);
    }
    if (!target) {
        fprintf(stderr, "FUZZ names no target; choose from:%s\n", buffer_text(&names));
        exit(EXIT_USAGE);
    }
    fuzz_set_up();
    if (folder) {
        write_seeds(folder);
        write_dictionary(folder);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scratch_confine(true);
    target->run(span_of(data, size));
    scratch_confine(false);
    return 0;
}
