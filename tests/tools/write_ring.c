/* Writes a synthetic ring from a script on stdin, whose language tests/unit/ring_script.h gives.
 *
 *   write_ring NAME [SIZE] */
#include "common/text_parse.h"
#include "tests/unit/ring_script.h"

int main(int argc, char **argv)
{
    uint64_t size = 1 << 20;
    struct ring_file ring;
    struct error error;
    if ((argc > 2 && text_parse_size(argv[2], &size, &error) < 0) ||
        ring_script_write(&ring, argc > 1 ? argv[1] : "", size, stdin, &error) < 0) {
        error_print(&error);
        return EXIT_FAILED;
    }
    ring_file_deinit(&ring);
    return EXIT_DONE;
}
