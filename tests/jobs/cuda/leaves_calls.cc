/* Leaves each export of a driver in every way that there is. It is started with the library and the
 * names, whose functions only call `inside`. For each line of input it goes through them all, and
 * answers with how many it left as it should have:
 *
 *   return, throw, longjmp
 *   cancel   another thread waits inside the call with a lock held, and is cancelled
 */
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <stdexcept>
#include <unistd.h>

namespace
{
using driver_call = int (*)(void *, void *, void *);

char way[32];
std::jmp_buf before_call;
std::mutex held;
sem_t is_inside;

void leave()
{
    if (strcmp(way, "throw\n") == 0)
        throw std::runtime_error("from a callback");
    if (strcmp(way, "longjmp\n") == 0)
        std::longjmp(before_call, 1);
    if (strcmp(way, "cancel\n") == 0 && sem_post(&is_inside) == 0)
        for (;;)
            pause();
}

/* One place to return to, whichever way the call is left. */
[[gnu::noinline]] bool returns(void *function)
{
    static char operands[512];
    return reinterpret_cast<driver_call>(function)(operands, operands, operands) == 0;
}

void *call_with_lock(void *function)
{
    std::lock_guard<std::mutex> guard(held);
    returns(function);
    return nullptr;
}

bool cancelling_frees_the_lock(void *function)
{
    pthread_t thread;
    void *result = nullptr;
    return pthread_create(&thread, nullptr, call_with_lock, function) == 0 &&
           sem_wait(&is_inside) == 0 && pthread_cancel(thread) == 0 &&
           pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED &&
           std::unique_lock<std::mutex>(held, std::try_to_lock).owns_lock();
}

bool leaves_rightly(void *function)
{
    if (strcmp(way, "cancel\n") == 0)
        return cancelling_frees_the_lock(function);
    if (setjmp(before_call))
        return strcmp(way, "longjmp\n") == 0;
    try {
        return returns(function) && strcmp(way, "return\n") == 0;
    } catch (const std::runtime_error &) {
        return strcmp(way, "throw\n") == 0;
    }
}
} // namespace

int main(int count, char **words)
{
    void *driver = dlopen(words[1], RTLD_NOW);
    *static_cast<void (**)()>(dlsym(driver, "inside")) = leave;
    sem_init(&is_inside, 0, 0);
    for (puts("ready"); fflush(stdout) == 0 && fgets(way, sizeof(way), stdin);) {
        int right = 0;
        for (int i = 2; i < count; i++)
            right += leaves_rightly(dlsym(driver, words[i]));
        printf("%d\n", right);
    }
}
