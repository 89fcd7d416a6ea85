/* Prints each line of its input, the name of one of PyTorch's operator structs, less its overload.
 */
#include "viewer/classify/function_class.h"

#include <stdio.h>

int main(void)
{
    for (char line[256]; fgets(line, sizeof(line), stdin);) {
        struct span name = {(const uint8_t *)line, strcspn(line, "\n")};
        printf("%.*s\n", (int)length_without_overload(name), line);
    }
    return 0;
}
