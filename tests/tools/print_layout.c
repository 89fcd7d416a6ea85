/* Prints the offsets that the agent would use for the Python runtime in one of the given files. */
#include "agent/python/object_layout.h"
#include "agent/python/runtime.h"
#include "common/alloc.h"

#include <fcntl.h>
#include <stdio.h>

#define PRINT(name) printf(#name " %u\n", runtime.layout.name);
#define PRINT_OF_OBJECTS(name) printf(#name " %d\n", objects.name);

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        AUTO_CLOSE int fd = open(argv[i], O_RDONLY | O_CLOEXEC);
        struct elf_file *file = elf_file_open(fd);
        struct python_runtime runtime;
        bool found = file && python_runtime_find(file, &runtime) && runtime.is_supported;
        elf_file_destroy(file);
        if (found) {
            PYTHON_OFFSETS(PRINT)
            struct python_object_layout objects =
                python_object_layout_of(runtime.version, &runtime.layout);
            PYTHON_OBJECT_OFFSETS(PRINT_OF_OBJECTS)
            return 0;
        }
    }
    return 1;
}
