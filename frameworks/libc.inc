/* The C and C++ run-time libraries. */
{ROW_THREAD_START, IN_NATIVE, "libc.so*|libc-*|libpthread*|libstdc++*"},
{ROW_LOCK_WAIT, IN_NATIVE, "libc[.-]*|libpthread*", "*mutex_*lock*|*rwlock_*|*lll_lock_wait*"},
