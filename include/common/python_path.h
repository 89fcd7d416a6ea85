/* Tells from a Python file's path whose code it is: the user's, the standard library's or a
 * package's. Both programs decide that here, and nowhere else.
 *
 * A path below site-packages says so by itself. Elsewhere a folder's name proves nothing: `torch`
 * may be an editable install of PyTorch, or a folder of the user's. The agent settles that by
 * looking for a file that the real library has, and the ring carries its answer as a "library
 * folder" (enum ring_library_folder). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum python_origin {
    PYTHON_USER,
    PYTHON_STANDARD,
    PYTHON_PACKAGE,
    PYTHON_GENERATED, /* by a compiler such as torch.compile */
};

struct python_path {
    enum python_origin origin;
    /* Its path within the library, as in "torch/optim/adam.py" or "queue.py", and empty for the
     * user's own. Where the agent could not look, a file that counts as the user's may have one. */
    const char *module;
};

/* The result points into `path`. */
struct python_path python_path_split(const char *path, uint32_t library_folder);

/* A folder of a path that has the name of a library. */
struct library_candidate {
    size_t start, end;    /* of that name, in the path */
    const char *landmark; /* a file in it, if it is that library */
};

/* Moves on to the next that needs a look, from the outermost. Start with zeros. */
bool python_path_next_candidate(const char *path, struct library_candidate *candidate);
