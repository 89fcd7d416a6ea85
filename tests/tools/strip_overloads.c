/* Prints each line of its input, the name of one of PyTorch's operator structs, less its overload.
 */
#include "viewer/classify/function_class.h"

#include <stdio.h>

int main(void)
{
    struct profile profile;
    profile_init(&profile);
    struct names *names = names_create(&profile);
    struct profile_module torch = {.path =
                                       profile_add_string(&profile, span_of_string("libtorch.so"))};
    struct profile_function function = {.kind = RING_FRAME_NATIVE,
                                        .place = profile_add_module(&profile, torch)};
    for (char line[256]; fgets(line, sizeof(line), stdin); function.start++) {
        int length = (int)strcspn(line, "\n");
        AUTO_FREE char *symbol = alloc_printf("_ZN2at4_ops%d%.*s4callEv", length, length, line);
        function.name = profile_add_string(&profile, span_of_string(symbol));
        uint32_t name =
            function_classify(&profile, names, profile_add_function(&profile, function)).name;
        puts(profile_text(&profile, name) + strlen("aten::"));
    }
    names_destroy(names);
    profile_deinit(&profile);
    return 0;
}
