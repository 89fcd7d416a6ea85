/* Says "ready"; then for each line of input, a count, calls two functions that often. */
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <unistd.h>

extern "C" {
int a_variable = 1;

[[gnu::noinline]] void may_throw(long number)
{
    if (number % 2)
        throw std::runtime_error("odd");
}

[[gnu::noinline]] void never_throws(long depth)
{
    if (depth)
        never_throws(depth - 1);
    usleep(1000);
}
}

int main()
{
    char line[32];
    for (puts("ready"); fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);) {
        long caught = 0;
        for (long left = strtol(line, nullptr, 10); left > 0; left--) {
            try {
                never_throws(a_variable);
                may_throw(left);
            } catch (const std::runtime_error &) {
                caught++;
            }
        }
        printf("%ld\n", caught);
    }
}
