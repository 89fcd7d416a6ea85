/* Spins in a function that is inlined two deep. Its tests build it, with DWARF. */
#include <stdio.h>

static volatile unsigned long counter;

static inline __attribute__((always_inline)) void innermost(void)
{
    for (int i = 0; i < 1000000; i++)
        counter++; // @innermost
}

static inline __attribute__((always_inline)) void middle(void)
{
    innermost(); // @middle
}

static __attribute__((noinline)) void outermost(void)
{
    middle(); // @outermost
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        outermost();
}
