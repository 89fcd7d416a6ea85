/* Prints how many slots the agent has, where a slot's activity is, and two values of it. */
#include "capture.h"

#include <stddef.h>
#include <stdio.h>

int main(void)
{
    printf("%d %zu %d %d\n", CAPTURE_SLOTS, offsetof(struct capture_slot, activity),
           CAPTURE_RUNNING, CAPTURE_RUNNABLE);
    return 0;
}
