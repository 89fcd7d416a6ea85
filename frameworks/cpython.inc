/* The interpreter and its standard library. */
{ROW_PACKAGE, .package = {PYTHON_STANDARD_FOLDER, "os.py"}},
/* A wait on a queue is taken for hand-made prefetching. */
{ROW_PHASE, IN_PYTHON, "queue.py|multiprocessing/queues.py", "get|*.get",
 PHASE_DATA, MARK_QUEUE_WAIT | MARK_GUESS | MARK_FALLBACK},
/* Garbage collections stall a job, and no Python line tells of them. */
{ROW_HIDDEN, IN_INTERPRETER, "*", "gc_collect*", .is_exception = true},
{ROW_HIDDEN, IN_INTERPRETER, "python*|libpython*"},
/* A program that embeds Python has functions of its own in the same file. */
{ROW_HIDDEN, IN_INTERPRETER, "*", "Py*|_Py*"},
{ROW_IDLE, IN_STANDARD_PYTHON,
 "threading.py|queue.py|selectors.py|socket.py|concurrent/futures/thread.py|"
 "multiprocessing/connection.py|multiprocessing/pool.py"},
{ROW_ROLE, IN_PYTHON, "threading.py", "_bootstrap", .marks = CODE_STARTS_THREAD},
