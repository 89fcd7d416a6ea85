/* Stands in for libtorch_cpu.so, whose name it gets, where there is no PyTorch. Its steps have two
 * backward passes each, and between those a region that is no optimizer's step. */
#include <stdio.h>
#include <unistd.h>

struct string {
    const char *characters;
};

/* Too large for registers, so that it is returned as PyTorch's object is. */
struct region {
    long words[4];
};

void execute(void) __asm__("_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_"
                           "IN2at6TensorESaIS9_EEbbbS7_");
struct region enter(const struct string *name) __asm__(
    "_ZN5torch8autograd8profiler25record_function_enter_newERKSsRKSt8optionalISsE");

static void (*volatile backward)(void) = execute;
static struct region (*volatile open_region)(const struct string *) = enter;

void execute(void)
{
    usleep(50000);
}

struct region enter(const struct string *name)
{
    return (struct region){{name->characters[0], getppid()}};
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        backward();
        open_region(&(struct string){"Optimizer.zero_grad#SGD.zero_grad"});
        backward();
        open_region(&(struct string){"Optimizer.step#SGD.step"});
    }
}
