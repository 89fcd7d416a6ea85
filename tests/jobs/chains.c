/* Runs call chains that are known by construction and hard to unwind, until it is killed.
 *
 *   chains CASE
 *
 * tests/e2e/test_unwinding.py holds the true chain of each case. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEPT static __attribute__((noipa))
#else
#define KEPT static __attribute__((noinline))
#endif
#define TURNS 100000L

typedef void spinner(long turns, void *stale_return_address);
spinner bare_plain, bare_aligned, bare_outer, bare_no_way_out, bare_hopeless, bare_liar,
    bare_dead_end, bare_pusher;
extern const char jit_small[], jit_small_end[], jit_large[], jit_large_end[];

static void *volatile stale;

/* These return at once, and leave a well-formed chain of dead frames behind. */
KEPT void decoy_inner(void)
{
    stale = __builtin_return_address(0);
}

KEPT void decoy_middle(void)
{
    volatile char room[64];
    room[0] = 0;
    decoy_inner();
    (void)room[0];
}

KEPT void decoy_outer(long turns, void *unused)
{
    (void)turns, (void)unused;
    decoy_middle();
}

/* One call site for the decoy and the real callee, so the dead chain joins the live one exactly. */
KEPT void dispatch(spinner *callee)
{
    callee(TURNS, stale);
}

KEPT void after_decoy(spinner *callee)
{
    dispatch(decoy_outer);
    dispatch(callee);
}

#define BY_POINTER(name)          \
    KEPT void case_##name(void)   \
    {                             \
        after_decoy(bare_##name); \
    }
#define DIRECTLY(name)             \
    KEPT void case_##name(void)    \
    {                              \
        decoy_outer(0, NULL);      \
        bare_##name(TURNS, stale); \
    }

BY_POINTER(plain)
BY_POINTER(aligned)
BY_POINTER(outer)
BY_POINTER(hopeless)
BY_POINTER(liar)
DIRECTLY(no_way_out)
DIRECTLY(dead_end)
DIRECTLY(pusher)

#ifdef __aarch64__
spinner bare_leaf, bare_shut_leaf, bare_scalable, bare_scalable_by_rule;
BY_POINTER(leaf)
DIRECTLY(shut_leaf)
BY_POINTER(scalable)
BY_POINTER(scalable_by_rule)
#endif

/* Rewrites its code in place twice a second or so, with no system call to tell of it. */
KEPT void case_jit(void)
{
    static char *code;
    static unsigned calls;
    if (!code)
        code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                    0);
    if (calls % 8192 == 0)
        memcpy(code, jit_small, jit_small_end - jit_small);
    if (calls++ % 8192 == 4096)
        memcpy(code, jit_large, jit_large_end - jit_large);
    __builtin___clear_cache(code, code + (jit_large_end - jit_large));
    after_decoy((spinner *)code);
}

KEPT void on_signal(int number)
{
    (void)number;
    bare_plain(TURNS, NULL); // NOLINT(bugprone-signal-handler): it only spins
}

KEPT void case_signal(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

KEPT void on_brief_signal(int number)
{
    (void)number;
}

KEPT void case_brief_signal(void)
{
    signal(SIGUSR1, on_brief_signal);
    for (int i = 0; i < 1000; i++)
        raise(SIGUSR1);
}

KEPT void case_signal_stack(void)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

KEPT void case_vdso(void)
{
    struct timespec now;
    for (int i = 0; i < 1000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The compiler describes such a frame with DWARF expressions. */
KEPT void realigned(long size)
{
    volatile _Alignas(256) char aligned[256];
    volatile char sized[size];
    aligned[0] = sized[0] = 0;
    bare_plain(TURNS, NULL);
    (void)aligned[0];
}

KEPT void case_realigned(void)
{
    realigned(3L * 4096); /* pages that are never touched, and so cannot be read */
}

KEPT void case_vfork(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
}

KEPT void *in_thread(void *unused)
{
    bare_aligned(TURNS, NULL);
    return unused;
}

KEPT void case_threads(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
}

KEPT void *neighbour(void *unused)
{
    for (;;)
        pause();
    return unused;
}

KEPT void in_fibre(void)
{
    bare_plain(TURNS, NULL);
}

/* The fibre's stack is mapped just below another thread's, whose root is then within reach. */
KEPT void case_fibre(void)
{
    enum {
        SIZE = 128 << 10
    };
    static void *stack;
    if (!stack) {
        pthread_attr_t small;
        pthread_t thread;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, SIZE);
        pthread_create(&thread, &small, neighbour, NULL);
        stack = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    ucontext_t here, fibre;
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    fibre.uc_link = &here;
    makecontext(&fibre, in_fibre, 0);
    swapcontext(&here, &fibre);
}

#define SHARE(name, tenths)                     \
    KEPT void name(void)                        \
    {                                           \
        bare_aligned((tenths)*TURNS / 4, NULL); \
    }

SHARE(sixty, 6)
SHARE(thirty, 3)
SHARE(ten, 1)

KEPT void case_split(void)
{
    sixty();
    thirty();
    ten();
}

#define CASE(name)         \
    {                      \
#name, case_##name \
    }

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(plain),     CASE(aligned),      CASE(outer),        CASE(hopeless),
    CASE(liar),      CASE(no_way_out),   CASE(dead_end),     CASE(pusher),
    CASE(jit),       CASE(signal),       CASE(signal_stack), CASE(vdso),
    CASE(realigned), CASE(vfork),        CASE(threads),      CASE(split),
    CASE(fibre),     CASE(brief_signal),
#ifdef __aarch64__
    CASE(leaf),      CASE(shut_leaf),    CASE(scalable),     CASE(scalable_by_rule),
#endif
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (strcmp(argv[1], cases[i].name) != 0)
            continue;
        cases[i].run();
        puts("ready");
        fflush(stdout);
        for (;;)
            cases[i].run();
    }
    fputs("usage: chains CASE\n", stderr);
    return 2;
}
