/* What the probes' BPF programs and the agent tell each other. It is no stable interface. */
#pragma once

#include <linux/types.h>

#define PROBE_FUNCTIONS 256
#define PROBE_PROCESSES 1024
#define PROBE_GROUPS 2
#define PROBE_STATS_MAX 16384
#define PROBE_KERNELS 65536
#define PROBE_RETURN_SITES 16384
#define PROBE_NAME_SIZE 4096

/* A call's operands are its arguments, a word each, and then a struct that one points to. */
#define PROBE_ARGUMENTS 12
#define PROBE_STRUCT_AT (8 * PROBE_ARGUMENTS)
#define PROBE_OPERANDS_SIZE 512

struct probe_operand {
    __u16 offset, size; /* a size of 4 or 8, or zero for none */
};

enum probe_naming {
    PROBE_NAMES_NOTHING,
    PROBE_NAMES_BY_TEXT,   /* (handle *, module, name) */
    PROBE_NAMES_BY_KERNEL, /* (handle *, kernel) */
    PROBE_UNLOADS,         /* (module) */
};

/* How to read a function's calls. */
struct probe_plan {
    struct probe_operand factors[3]; /* their product, in `unit`s, is the bytes */
    struct probe_operand stream, kernel;
    struct probe_operand geometry; /* the first of six, grid then block, `stride` bytes apart */
    struct probe_operand from, to; /* memory types, which give the direction */
    struct probe_operand pointer;  /* to the struct */
    __u16 struct_size;
    __u8 unit, stride;
    __u8 direction; /* enum ring_direction */
    __u8 naming;
    __u8 group;     /* whose links come off together at the end of a window */
    __u8 is_driver; /* it returns zero for success, and calls within it are its own business */
    __u8 is_timed;  /* the places that it returns to are probed too */
};

/* Each attachment's cookie. */
union probe_cookie {
    __u64 bits;
    struct {
        __u16 function, process; /* indexes */
        __u16 generation;        /* of a steady link; for the others, their window */
        __u16 is_windowed : 1;
        __u16 cost_site : 15; /* the next one, or zero; see bpf/probes/trap_clock.h */
    };
};

/* Of an address, or of its offset in the file. */
#define COST_SITE_OF(place) (4096 + (place) % 4096)

/* A process's latest window. The probes keep `ends`, `threads` and `in_flight`. */
struct probe_window {
    __u64 opened;  /* when its first link was */
    __u64 start;   /* zero until all its links are open */
    __u64 ends;    /* at the earliest, for the thread that the probes have held up most */
    __s32 threads; /* that have made a call in it, and have not been seen to leave it */
    __s32 in_flight[PROBE_GROUPS]; /* timed calls that have not returned */
    __u8 is_attached[PROBE_GROUPS];
};

struct process_control {
    __u32 pid, serial;
    __u32 generation;   /* a link of another is about to be closed, or is not yet in use */
    __u32 is_windowed;  /* until it calls a windowed function, all its probes are steady */
    __u16 return_epoch; /* advances when the agent forgets the process's return sites */
    __u64 driver_start, driver_end; /* the addresses of the driver's code */
    __u64 cost;                     /* all that the probes have taken from its threads */
    struct probe_window window;
};

/* An address to which a timed function returns. */
struct probe_return_site {
    __u64 address;
    __u32 serial;
    __u16 epoch, function;
};

struct probe_return_state {
    __u64 probed_since;   /* zero while the agent has not answered, and if it has declined */
    __u32 period, strays; /* the traps there, in a short period, that ended no call */
};

/* What the probes ask the agent to do with a return site. */
struct probe_request {
    struct probe_return_site site;
    __u64 is_crowded; /* give it up, since much other code passes there; else probe it */
};

#define PROBE_ONLY_COST 0xffff /* in place of a direction, for traps that were not counted */

/* Added to the number of a name that was read only after its call had returned unseen. */
#define PROBE_NAME_UNCONFIRMED (1ull << 32)

/* What tells calls apart. */
struct probe_key {
    __u32 serial, tid;
    __u16 is_windowed, function;
    __u16 bucket; /* plus one, for a latency bucket, which has nothing below; else zero */
    __u16 direction;
    __u64 name; /* the kernel's, by number; else zero, and its handle follows */
    __u64 kernel, stream;
    __u32 grid[3], block[3];
};

struct probe_stats {
    __u64 calls, timed, errors, bytes, time, longest;
    __u64 cost; /* what the probes took from the thread */
};

struct probe_call {
    struct probe_key key;
    struct probe_stats stats;
    __u64 address;
    __u64 weight; /* the calls that it stands for; zero if it only shows who launches a kernel */
};

enum trap_kind {
    TRAP_EMULATED,
    TRAP_STEPPED,
    TRAP_KINDS
};

/* The agent maps this. */
struct probe_control {
    __u32 side;   /* which of the two maps of statistics is being filled */
    __u32 window; /* the number of the latest */
    __u64 window_length;
    __u32 window_is_timed; /* else it has no probes on return sites */
    __u32 is_limited;
    __u32 entries[2];
    __u64 missed, bursts;
    /* The part of a trap that lies before our first reading of the clock or after our last one. */
    __u32 unseen_cost[TRAP_KINDS];
    __u64 attached_at; /* unloads before then went unseen, so earlier names no longer hold */
    __u64 calibration; /* the time between the agent's own last two traps */
    __u64 changed_at[PROBE_FUNCTIONS]; /* when each last went into windows, or out of them */
    __u8 is_windowed[PROBE_FUNCTIONS];
    struct probe_plan plans[PROBE_FUNCTIONS];
    struct process_control processes[PROBE_PROCESSES];
};
