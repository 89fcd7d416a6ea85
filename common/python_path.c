#include "common/python_path.h"

#include "common/alloc.h"
#include "common/text.h"
#include "ring_format.h"

#include <limits.h>

#define STANDARD_FOLDER "python3.[0-9]*"
#define HASHED_NAME_LENGTH 52 /* Inductor names a file by its text: "c", and then base 32 */

/* The libraries that are also known outside site-packages. */
static const struct {
    const char *folder, *landmark;
} libraries[] = {
    {STANDARD_FOLDER, "os.py"},
    {"torch", "nn/modules/module.py"},
    {"torchdata", "stateful_dataloader"},
    {"triton", "runtime/jit.py"},
    {"lightning", "fabric/fabric.py"},
    {"lightning_fabric", "fabric.py"},
    {"pytorch_lightning", "trainer/trainer.py"},
    {"transformers", "modeling_utils.py"},
    {"accelerate", "accelerator.py"},
    {"datasets", "arrow_dataset.py"},
    {"safetensors", "flax.py"},
    {"deepspeed", "runtime/engine.py"},
    {"paddle", "nn/layer/layers.py"},
    {"tqdm", "std.py"},
    {"wandb", "wandb_agent.py"},
    {"mlflow", "tracking/fluent.py"},
};

/* Whether the first part of `path` is a folder of such a name. */
static bool starts_with_folder(const char *path, const char *pattern)
{
    char name[NAME_MAX + 1] = "";
    size_t length = strcspn(path, "/");
    if (!path[length] || length > NAME_MAX)
        return false;
    memcpy(name, path, length);
    return text_matches_glob(name, pattern, 0);
}

/* NULL after the last. */
static const char *next_part(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

/* What follows the innermost folder of installed packages, or NULL. */
static const char *installed_module(const char *path)
{
    const char *module = NULL;
    for (const char *part = path; part; part = next_part(part))
        if (text_starts_with(part, "site-packages/") || text_starts_with(part, "dist-packages/"))
            module = next_part(part);
    return module && starts_with_folder(module, "*.egg") ? next_part(module) : module;
}

static bool is_generated(const char *path)
{
    const char *name = text_basename(path);
    return text_starts_with(path, "<eval_with_key") ||
           (*name == 'c' &&
            strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASHED_NAME_LENGTH &&
            name[HASHED_NAME_LENGTH] == '.');
}

bool python_path_next_candidate(const char *path, struct library_candidate *candidate)
{
    if (installed_module(path))
        return false;
    for (const char *part = path + candidate->end; part; part = next_part(part)) {
        for (size_t i = 0; i < COUNT_OF(libraries); i++) {
            if (!starts_with_folder(part, libraries[i].folder))
                continue;
            size_t start = part - path;
            *candidate = (struct library_candidate){start, start + strcspn(part, "/"),
                                                    libraries[i].landmark};
            return true;
        }
    }
    return false;
}

static struct python_path within_library(const char *folder)
{
    return starts_with_folder(folder, STANDARD_FOLDER)
               ? (struct python_path){PYTHON_STANDARD, next_part(folder)}
               : (struct python_path){PYTHON_PACKAGE, folder};
}

/* The file is given a module, so that a framework's rules can match it, but stays the user's. */
static struct python_path guess_by_names(const char *path)
{
    struct python_path guess = {PYTHON_USER, ""};
    for (struct library_candidate folder = {0}; python_path_next_candidate(path, &folder);) {
        struct python_path within = within_library(path + folder.start);
        if (within.origin == PYTHON_PACKAGE)
            guess.module = within.module;
        else if (text_matches_glob(path, "*/lib*/" STANDARD_FOLDER, 0))
            return within;
    }
    return guess;
}

struct python_path python_path_split(const char *path, uint32_t library_folder)
{
    if (is_generated(path))
        return (struct python_path){PYTHON_GENERATED, PYTHON_GENERATED_MODULE};
    if (text_starts_with(path, "<frozen "))
        return (struct python_path){PYTHON_STANDARD, path};
    const char *module = installed_module(path);
    if (module)
        return (struct python_path){PYTHON_PACKAGE, module};
    if (library_folder == RING_LIBRARY_NONE)
        return (struct python_path){PYTHON_USER, ""};
    return library_folder >= RING_LIBRARY_AT && library_folder - RING_LIBRARY_AT < strlen(path)
               ? within_library(path + library_folder - RING_LIBRARY_AT)
               : guess_by_names(path);
}

bool python_path_is(struct python_path path, const char *patterns)
{
    return text_matches_any_glob(path.module, patterns);
}
