/* Never run: only its file serves, as the seed of the targets for ELF files and for unwinding. */
#ifdef __aarch64__
#define RETURN_COLUMN "30"
#else
#define RETURN_COLUMN "16"
#endif

void outside(void *);
void root(void (*next)(void)), trampoline(void (*next)(void));
void with_array(int size), with_expressions(void), with_loop(int count);
int Py_IsInitialized(void);

/* The start of Python 3.13's description of itself. */
__attribute__((section(".PyRuntime"))) struct {
    char cookie[8];
    unsigned long version, words[2];
} runtime = {"xdebugpy", 0x030d01f0, {0}};

int Py_IsInitialized(void)
{
    return runtime.version != 0;
}

void root(void (*next)(void))
{
    __asm__ volatile(".cfi_undefined " RETURN_COLUMN);
    next();
    outside(0);
}

void trampoline(void (*next)(void))
{
    __asm__ volatile(".cfi_signal_frame");
    next();
    outside(0);
}

void with_array(int size)
{
    char bytes[size];
    _Alignas(64) char aligned[64];
    outside(bytes);
    outside(aligned);
}

void with_expressions(void)
{
    /* Register 3 is saved at (CFA - 16) & ~7, and register 12 has the value *(register 3) << 1. */
    __asm__ volatile(".cfi_escape 0x10, 3, 5, 0x40, 0x1c, 0x09, 0xf8, 0x1a\n"
                     ".cfi_escape 0x16, 12, 5, 0x73, 0, 0x06, 0x31, 0x24");
    with_array(1);
    outside(0);
}

static inline __attribute__((always_inline)) void inlined(int *count)
{
    outside(count);
    with_expressions();
}

void with_loop(int count)
{
    while (count--)
        inlined(&count);
}

__asm__(".pushsection .gnu_debuglink\n.asciz \"library\"\n.long 0\n.popsection");
