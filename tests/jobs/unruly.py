"""Jobs that mistreat only themselves: `unruly.py CASE ARGUMENT...`. Each says "ready" and waits for
a line, so that the agent sees it all. It then misbehaves until the next line, says how many times
it did, and computes in `afterwards` for good."""

import ctypes
import gc
import itertools
import mmap
import os
import random
import select
import sys
import threading
import time
from pathlib import Path

libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
CODE = mmap.PROT_READ | mmap.PROT_EXEC
MAP_FIXED_NOREPLACE = 0x100000
PAGE = mmap.PAGESIZE
FAR = 1 << 44  # where nothing else is mapped
chance = random.Random(1)


def is_told():
    return bool(select.select([0], [], [], 0)[0] and os.read(0, 1))


def turns():
    print("ready", flush=True)
    os.read(0, 1)
    for count in itertools.count(1):
        yield count
        if is_told():
            print(count, flush=True)
            return


def afterwards():
    while True:
        sum(range(1000))


def word(address):
    return ctypes.c_uint64.from_address(address)


def map_function(path, entry, place=None):
    """Maps the page of a file that holds the function at `entry`, and returns its address."""
    fd, skew = os.open(path, os.O_RDONLY), int(entry) % PAGE
    flags = mmap.MAP_PRIVATE | (MAP_FIXED_NOREPLACE if place else 0)
    page = libc.mmap(place, PAGE, CODE, flags, fd, int(entry) - skew)
    os.close(fd)
    return page + skew


def unmap(address):
    libc.munmap(address - address % PAGE, PAGE)


def call(address):
    ctypes.CFUNCTYPE(None)(address)()


class Victim:
    """A thread that stays in C for good, so that nothing but the profiler reads its state."""

    SOURCE = "def outer(self): inner(self)\ndef inner(self): self.stay(sys._getframe())"

    def __init__(self, spins):
        self.spins, self.frames, self.lock = spins, None, ctypes.c_int()
        scope = {"sys": sys}
        exec(compile(self.SOURCE, f"victim{spins}.py", "exec"), scope)
        threading.Thread(target=scope["outer"], args=[self], daemon=True).start()
        while not self.frames:
            time.sleep(0.001)
        # Once it has begun to wait or to spin, it is in C.
        clock = time.pthread_getcpuclockid(self.ident)
        goal, task = time.clock_gettime(clock) + 0.005, Path(f"/proc/self/task/{self.tid}/wchan")
        while time.clock_gettime(clock) < goal if spins else "pause" not in task.read_text():
            time.sleep(0.001)

    def stay(self, inner):
        ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
        self.state = ctypes.pythonapi.PyThreadState_Get()
        self.ident, self.tid = threading.get_ident(), threading.get_native_id()
        self.objects = [inner, inner.f_back]
        self.codes = [frame.f_code for frame in self.objects]
        libc.pthread_spin_init(ctypes.byref(self.lock), 0)
        libc.pthread_spin_lock(ctypes.byref(self.lock))
        wait = libc.pthread_spin_lock if self.spins else libc.pause
        is_split = sys.version_info >= (3, 11)  # the object then points to the frame proper
        self.frames = [word(id(f) + 24).value if is_split else id(f) for f in self.objects]
        wait(ctypes.byref(self.lock))

    def loop_frames(self):
        inner, outer = self.frames
        link = next(at for at in range(0, 80, 8) if word(inner + at).value == outer)
        word(outer + link).value = inner

    def areas(self):
        """Of memory that is its alone."""
        tables = [getattr(code, "co_linetable", None) or code.co_lnotab for code in self.codes]
        strings = [self.codes[0].co_filename, *(table for table in tables if len(table) > 1)]
        return [
            (self.state, 200),
            *((frame, 72) for frame in self.frames),
            *((id(code), 144) for code in self.codes),
            *((id(string), 40) for string in strings),
        ]


def victims():
    gc.disable()
    kept.extend([Victim(False), Victim(True)])
    return kept


kept = []


def loop():
    """Chains of frames, and the list of threads, that never end."""
    for victim in victims():
        victim.loop_frames()
    link = word(kept[0].state + 8)
    before, link.value = link.value, kept[1].state
    for _ in turns():
        time.sleep(0.01)
    link.value = before


def scribble():
    areas = [area for victim in victims() for area in victim.areas()]
    values = [0, 1, 2**31, 2**63, 2**64 - 1, 2**21, id(None), *(start for start, _ in areas)]
    for _ in turns():
        places = [start + chance.randrange(0, size, 8) for start, size in chance.sample(areas, 3)]
        before = [word(place).value for place in places]
        for place in places:
            word(place).value = chance.choice([*values, chance.getrandbits(64)])
        time.sleep(0.002)
        for place, value in zip(places, before):
            word(place).value = value


def run_under(changes):
    """Computes below one function for each of these changes to its code."""
    sys.setrecursionlimit(len(changes) + 100)

    def descend(rest):
        return next(rest)(rest)

    def bottom(_):
        for _ in turns():
            sum(range(10_000))

    functions = [type(descend)(descend.__code__.replace(**each), globals()) for each in changes]
    descend(iter([*functions, bottom]))


def vast_code():
    vast = {"co_linetable": b"\x80" * 2_000_000, "co_qualname": "\N{GRINNING FACE}" * 16_000}
    run_under([{**vast, "co_firstlineno": line} for line in range(1, 601)])


def long_names(*lengths):
    run_under([{"co_qualname": "n" * int(length)} for length in lengths])


def deep(depth):
    run_under([{}] * int(depth))


def scatter_code(count, start=FAR):
    """Mappings of a page, too far apart to merge."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_FIXED_NOREPLACE
    return [libc.mmap(start + 2 * PAGE * i, PAGE, CODE, flags, -1, 0) for i in range(int(count))]


def forks(mappings):
    """Without pause, but never more than four children at once. Some run a program."""
    scatter_code(mappings)
    children = []
    for count in turns():
        if not (child := os.fork()):
            if count % 8 == 0:
                os.execv("/bin/true", ["true"])
            os._exit(0)
        children.append(child)
        if len(children) == 4:
            os.waitpid(children.pop(0), 0)
    for child in children:
        os.waitpid(child, 0)


def run_files(entry, *paths):
    """Maps each file as code, and runs the function at that offset."""
    for count in turns():
        function = map_function(paths[count % len(paths)], entry, FAR + 2 * count * PAGE)
        for _ in range(3):
            call(function)


def shrink(entry, original, path):
    """Cuts, grows and overwrites a file around the code that it runs in it."""
    image, entry = Path(original).read_bytes(), int(entry)
    code_start = entry - entry % PAGE
    for count in turns():
        Path(path).unlink(missing_ok=True)
        Path(path).write_bytes(image)
        function = map_function(path, entry)
        with open(path, "r+b", buffering=0) as file:
            for _ in range(4):
                call(function)
                place = chance.randrange(len(image) - PAGE)
                place += PAGE if place >= code_start else 0
                file.seek(place)
                file.write(bytes([chance.choice(b"\0\x7f\xff")]) * (PAGE - place % PAGE))
                if chance.random() < 0.3:
                    file.truncate(code_start + PAGE)
            file.truncate(0 if count % 2 else 1 << 40)
            if count % 2:
                os.pwrite(file.fileno(), image[code_start:][:PAGE], code_start)
            call(function)
            file.truncate(0)
        unmap(function)


def jit(entry, original):
    """Returns the address of a copy of that function in memory without a file."""
    image = Path(original).read_bytes()
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    address = libc.mmap(None, len(image), mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
    ctypes.memmove(address, image, len(image))
    libc.mprotect(address, len(image), CODE)
    return address + int(entry)


def perf_map(entry, original, kind, other):
    """Its /tmp must be its own. `other` is a file whose one line names every address."""
    function, path = jit(entry, original), f"/tmp/perf-{os.getpid()}.map"
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "link":
        os.symlink(other, path)
    elif kind == "closed":
        os.close(os.open(path, os.O_CREAT, 0o200))
        Path(path).write_text(f"{function - PAGE:x} {4 * PAGE:x} secret_name\n")
    else:
        with open(path, "w") as file:
            file.write(f"{function - PAGE:x} {4 * PAGE:x} stale_name\n")
            file.seek(1 << 36)
            file.write("\n0 1 x" * 300_000 + f"\n{function - PAGE:x} {4 * PAGE:x} latest_name\n")
    for _ in turns():
        call(function)


def swap_in(entry, path, kind, other):
    """Puts something else wherever the path of a mapped file may be taken to lead."""
    function = map_function(path, entry)
    os.unlink(path)
    for name in (path, f"{path} (deleted)"):
        os.mkfifo(name) if kind == "fifo" else os.symlink(other, name)
    for _ in turns():
        call(function)


def hold(make):
    """What is made is new to the agent."""
    for count in turns():
        make() if count == 1 else time.sleep(0.01)


def many_mappings(count):
    hold(lambda: scatter_code(count))


def many_files(count, entry, original):
    def make():
        for _ in range(int(count)):
            fd = os.memfd_create("library")
            os.write(fd, image)
            map_function(f"/proc/self/fd/{fd}", entry)
            os.close(fd)

    image = Path(original).read_bytes()[: int(entry) + PAGE]
    hold(make)


def many_threads(count):
    small, thread = ctypes.create_string_buffer(128), ctypes.byref(ctypes.c_ulong())
    libc.pthread_attr_init(small)
    libc.pthread_attr_setstacksize(small, ctypes.c_size_t(os.sysconf("SC_THREAD_STACK_MIN")))
    hold(lambda: [libc.pthread_create(thread, small, libc.pause, None) for _ in range(int(count))])


def churn(entry, original):
    """Ever-new libraries, code without a file, functions, threads and children."""
    image = Path(original).read_bytes()
    for count in turns():
        fd = os.memfd_create(f"library{count}")
        os.write(fd, image)
        place = FAR + 4 * count * PAGE
        function = map_function(f"/proc/self/fd/{fd}", entry, place)
        os.close(fd)
        scope = {"call": call}
        exec(f"def function_{count}(address): call(address)", scope)
        thread = threading.Thread(target=scope[f"function_{count}"], args=[function])
        thread.start()
        thread.join()
        scope.clear()
        unmap(function)
        unmap(*scatter_code(1, place + 2 * PAGE))
        if count % 8 == 0:
            os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)


globals()[sys.argv[1]](*sys.argv[2:])
afterwards()
