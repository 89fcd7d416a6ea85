#include "tests/findings/cases.h"

#define LOCK MAIN "serve@app.py:5;pthread_mutex_lock\n"
#define OPEN_SHARD IN_WORKER "open_shard@data.py:106;open\n"

// clang-format off
const struct finding_case hang_cases[] = {
    /* How long is too long */
    {"a wait of 3 s is a hang",
     "rank 0\n" STEPS "hold/sendto 3000" UPLOAD,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "upload (train.py:90)",
     .evidence = "upload (train.py:90)",
     .text = "The job has not moved for 3.00s: it is sleeping in sendto, at upload (train.py:90).",
     .advice = "the stacks view, to see what the other threads and processes are doing."},
    {"a wait of under 3 s is no hang",
     "rank 0\n" STEPS "hold 2990" UPLOAD,
     .lacks = "hang"},
    {"a wait from before attach is a hang after 1.5 s",
     "rank 0\n" "older 1500" UPLOAD,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "upload (train.py:90)",
     .text = "The job has not moved since before attach (1.50s): it is sleeping, at upload "
             "(train.py:90)."},
    {"a wait from before attach is no hang under 1.5 s",
     "rank 0\n" "run 100" FORWARD "older 1490" UPLOAD,
     .lacks = "hang"},
    {"a wait twice as long as any before is a hang",
     "rank 0\n" "sleep 2000" UPLOAD STEPS "hold 4000" UPLOAD,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "upload (train.py:90)"},
    {"a wait under twice as long as one before is no hang",
     "rank 0\n" "sleep 2000" UPLOAD STEPS "hold 3990" UPLOAD,
     .lacks = "hang"},
    {"a checkpoint of 30 s is a hang",
     "rank 0\n" STEPS "hold 30000" SAVE,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "persist (train.py:50)"},
    {"a checkpoint of under 30 s is no hang",
     "rank 0\n" STEPS "hold 29990" SAVE,
     .lacks = "hang"},
    {"a thread that runs in one function is not hung",
     "rank 0\n" STEPS "run 8000" AUGMENT,
     .lacks = "hang"},

    /* Waits that look like running */
    {"a spin in the driver is a hang",
     "rank 0\n" STEPS "run 3000" GPU_SYNC,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "read_loss (train.py:60)",
     .text = "The job has not moved for 3.00s: it is in cuStreamSynchronize, at read_loss "
             "(train.py:60)."},
    {"a spin in the driver is no hang while its calls return",
     "rank 0\n" STEPS "run 3000" GPU_SYNC "calls 5 cuStreamSynchronize\n",
     .lacks = "hang"},
    {"a wait for a GPU that is 89% busy is a hang",
     "rank 0\n" STEPS "run 3000" GPU_SYNC "gpu 89\n",
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "read_loss (train.py:60)"},
    {"a wait for a GPU that is 90% busy is no hang",
     "rank 0\n" STEPS "run 3000" GPU_SYNC "gpu 90\n",
     .lacks = "hang"},
    {"polling in a collective with sleeps of under 100 ms is a hang",
     "rank 0-1\n" STEPS
         "repeat 60\n" "sleep/nanosleep 50" ALL_REDUCE "done\n" "hold/nanosleep 99" ALL_REDUCE,
     .kind = "hang", .cause = CAUSE_STUCK_IN_COLLECTIVE, .line = "sync (train.py:20)"},
    {"a sleep of 100 ms in a collective is not polling, and no hang",
     "rank 0-1\n" STEPS
         "repeat 60\n" "sleep/nanosleep 50" ALL_REDUCE "done\n" "hold/nanosleep 100" ALL_REDUCE,
     .lacks = "hang"},

    /* Workers */
    {"a hang for data names the stuck worker",
     "rank 0\n" STEPS "hold/poll 4000" NEXT_BATCH
     "worker\n" "run 2000" DECODE "hold/openat 4000" OPEN_SHARD,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "open_shard (data.py:106)",
     .text = "The job has not moved for 4.00s: it is sleeping in poll, at fit (train.py:40). It "
             "waits for a worker, which is sleeping in openat, at open_shard (data.py:106)."},
    {"a hang of many ranks for data names the first one's worker",
     "rank 0-1\n" STEPS "hold 4000" NEXT_BATCH
     "worker\n" "run 2000" DECODE "hold 4000" OPEN_SHARD,
     .kind = "hang", .cause = CAUSE_STUCK, .line = "open_shard (data.py:106)",
     .text = "Ranks 0-1 have not moved for 4.00s: they are sleeping, at fit (train.py:40). The "
             "first waits for a worker, which is sleeping, at open_shard (data.py:106)."},
    {"a wait of under 30 s for a busy worker is no hang",
     "period 100\n" "rank 0\n" STEPS "hold 29900" NEXT_BATCH
     "worker\n" "run 31900" DECODE,
     .lacks = "hang"},
    {"a wait of 30 s for a busy worker is a hang",
     "period 100\n" "rank 0\n" STEPS "hold 30000" NEXT_BATCH
     "worker\n" "locked 32000" DECODE,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "decode (data.py:70)",
     .text = "The job has not moved for 30.0s: it is sleeping, at fit (train.py:40). It waits for "
             "a worker, which is running, holding the GIL, at decode (data.py:70)."},

    /* Collectives */
    {"all ranks hang in one collective",
     "rank 0-3\n" STEPS "hold 4000" ALL_REDUCE,
     .kind = "hang", .cause = CAUSE_STUCK_IN_COLLECTIVE, .line = "sync (train.py:20)",
     .text = "Ranks 0-3 have not moved for 4.00s: they are in all_reduce (distributed_c10d.py:9), "
             "at sync (train.py:20).",
     .advice = "comparing the ranks' stacks, here and on other machines: their collectives must "
               "match."},
    {"one rank hangs in another collective",
     "rank 0-2\n" STEPS "hold 4000" ALL_REDUCE
     "rank 3\n" STEPS "hold 4000" BARRIER,
     .kind = "hang", .cause = CAUSE_STUCK_IN_COLLECTIVE, .who = "3", .line = "report (train.py:30)",
     .text = "Ranks 0-2 have not moved for 4.00s: they are in all_reduce (distributed_c10d.py:9), "
             "at sync (train.py:20). Rank 3 is stuck elsewhere: it is in barrier "
             "(distributed_c10d.py:40), at report (train.py:30)."},
    {"of two halves in different collectives neither is to blame",
     "rank 0-1\n" STEPS "hold 4000" ALL_REDUCE
     "rank 2-3\n" STEPS "hold 4000" BARRIER,
     .kind = "hang", .cause = CAUSE_STUCK_IN_COLLECTIVE, .line = "report (train.py:30)",
     .text = "Ranks 0-1 have not moved for 4.00s: they are in all_reduce (distributed_c10d.py:9), "
             "at sync (train.py:20). Ranks 2-3 are stuck elsewhere: they are in barrier "
             "(distributed_c10d.py:40), at report (train.py:30)."},
    {"ranks that hang at one line in different states are given no state",
     "rank 0\n" STEPS "hold/read 4000" UPLOAD
     "rank 1\n" STEPS "hold/write 4000" UPLOAD,
     .kind = "hang", .cause = CAUSE_STUCK, .line = "upload (train.py:90)",
     .text = "Ranks 0-1 have not moved for 4.00s: they are at upload (train.py:90)."},
    {"a rank hangs outside the collective",
     "rank 0-2\n" STEPS "hold 4000" ALL_REDUCE
     "rank 3\n" STEPS "hold 4000" UPLOAD,
     .kind = "hang", .cause = CAUSE_RANK_OUTSIDE, .who = "3", .line = "upload (train.py:90)",
     .text = "Ranks 0-2 have not moved for 4.00s: they are in all_reduce (distributed_c10d.py:9), "
             "at sync (train.py:20). Rank 3 is outside the collective: it is sleeping, at upload "
             "(train.py:90).",
     .advice = "finding what that rank waits for; every rank must reach the same collectives."},
    {"a hang names two lines outside the collective, the longest stuck first",
     "rank 0-1\n" STEPS "hold 8000" ALL_REDUCE
     "rank 2\n" STEPS STEPS "hold 6000" UPLOAD
     "rank 3\n" STEPS "hold 8000" AUGMENT
     "rank 4\n" STEPS STEPS STEPS "hold 4000" TOKENIZE,
     .kind = "hang", .cause = CAUSE_RANK_OUTSIDE, .who = "3 2 4", .line = "augment (data.py:50)",
     .text = "Ranks 0-1 have not moved for 8.00s: they are in all_reduce (distributed_c10d.py:9), "
             "at sync (train.py:20). Rank 3 is outside the collective: it is sleeping, at augment "
             "(data.py:50). Rank 2 is outside the collective: it is sleeping, at upload "
             "(train.py:90). The stacks view also has rank 4, at other lines."},
    {"a rank has ended without joining the collective",
     "rank 0\n" STEPS "hold 4000" ALL_REDUCE
     "rank 1\n" STEPS "end\n",
     .kind = "hang", .cause = CAUSE_RANK_ENDED, .who = "1",
     .text = "Rank 0 has not moved for 4.00s: it is in all_reduce (distributed_c10d.py:9), at sync "
             "(train.py:20). Rank 1 has ended without joining the collective.",
     .advice = "that rank's log; and giving every rank the same number of steps."},
    {"a rank that was started anew is not blamed for its first end",
     "thread 90 90 1 python\n" "run 500" FORWARD "end\n"
     "rank 0-1\n" STEPS "hold 4000" ALL_REDUCE,
     .kind = "hang", .cause = CAUSE_STUCK_IN_COLLECTIVE, .line = "sync (train.py:20)"},
    {"a wait half as long as a stuck rank's is part of its hang",
     "rank 0\n" STEPS STEPS "hold 2000" ALL_REDUCE
     "rank 1\n" STEPS "hold 4000" UPLOAD,
     .kind = "hang", .cause = CAUSE_RANK_OUTSIDE, .who = "1", .line = "upload (train.py:90)"},
    {"a wait under half as long as a stuck rank's makes no hang yet",
     "rank 0\n" STEPS STEPS "run 100" FORWARD "hold 1900" ALL_REDUCE
     "rank 1\n" STEPS "hold 4000" UPLOAD,
     .lacks = "hang"},
    {"a rank that runs in one function while the others wait is the cause of a hang",
     "rank 0\n" STEPS "hold 4000" ALL_REDUCE
     "rank 1\n" STEPS "run 4000" AUGMENT,
     .kind = "hang", .cause = CAUSE_RANK_OUTSIDE, .who = "1", .line = "augment (data.py:50)"},
    {"a wait of under 30 s for a rank that moves is no hang",
     "period 100\n"
     "rank 0\n" STEPS "hold 29000" ALL_REDUCE
     "rank 1\n" STEPS "repeat 29\n" "run 500" AUGMENT "run 500" TOKENIZE "done\n",
     .lacks = "hang"},
    {"a wait of over 30 s for a rank that moves is a hang",
     "period 100\n"
     "rank 0\n" STEPS "hold 31000" ALL_REDUCE
     "rank 1\n" STEPS "repeat 31\n" "run 500" AUGMENT "run 500" TOKENIZE "done\n",
     .kind = "hang", .cause = CAUSE_RANK_OUTSIDE, .who = "1", .line = "tokenize (data.py:60)"},
    {"a wait for a rank that is validating is never a hang",
     "period 100\n"
     "rank 0\n" STEPS "hold 40000" ALL_REDUCE
     "rank 1\n" STEPS "run 40000" VALIDATE,
     .lacks = "hang"},

    /* Ranks without data */
    {"a hang beside missing ranks points to them",
     "rank 0\n" STEPS "hold 4000" ALL_REDUCE
     "rank 3\n" STEPS "hold 4000" ALL_REDUCE,
     .kind = "hang", .cause = CAUSE_RANKS_ABSENT, .line = "sync (train.py:20)",
     .text = "Ranks 0, 3 have not moved for 4.00s: they are in all_reduce (distributed_c10d.py:9), "
             "at sync (train.py:20). No data from ranks 1-2.",
     .advice = "the nodes and logs of the ranks without data: the others may be waiting for them."},
    {"a node that is silent for 5 s is blamed for a hang",
     "host a\n" "rank 0-1\n" STEPS "hold 5000" ALL_REDUCE
     "host b\n" "rank 2-3\n" STEPS,
     .kind = "hang", .cause = CAUSE_RANKS_ABSENT, .who = "2 3",
     .text = "Ranks 0-1 on a have not moved for 5.00s: they are in all_reduce "
             "(distributed_c10d.py:9), at sync (train.py:20). No data from ranks 2-3 on b for the "
             "last 5.00s."},
    {"a node that is under 5 s behind may yet end the wait, which is no hang",
     "host a\n" "rank 0-1\n" STEPS "hold 4990" ALL_REDUCE
     "host b\n" "rank 2-3\n" STEPS,
     .lacks = "hang"},
    {"a hang says where a silent rank was last seen",
     "host a\n" "rank 0\n" STEPS "hold 10000" ALL_REDUCE
     "host b\n" "rank 1\n" STEPS "hold 4000" UPLOAD,
     .kind = "hang", .cause = CAUSE_RANK_OUTSIDE, .who = "1", .line = "upload (train.py:90)",
     .text = "Rank 0 on a has not moved for 10.0s: it is in all_reduce (distributed_c10d.py:9), at "
             "sync (train.py:20). Rank 1 on b was last seen outside the collective: it was "
             "sleeping, at upload (train.py:90). No data from rank 1 on b for the last 6.00s."},
    {"a node whose agent ran out of time is not blamed for a hang",
     "host a\n" "rank 0-1\n" STEPS "hold 6000" ALL_REDUCE
     "host b\n" "expire\n" "rank 2-3\n" STEPS,
     .kind = "hang", .cause = CAUSE_AGENTS_EXPIRED, .line = "sync (train.py:20)",
     .text = "Ranks 0-1 on a have not moved for 6.00s: they are in all_reduce "
             "(distributed_c10d.py:9), at sync (train.py:20). No data from ranks 2-3 on b for the "
             "last 6.00s.",
     .advice = "--to 2, when every node was still being recorded."},

    /* Programs that do not train */
    {"a program whose main thread waits for a lock hangs",
     "program\n" "run 100" TOKENIZE "hold/futex 3000" LOCK,
     .kind = "hang", .cause = CAUSE_NO_THREAD_MOVES, .line = "serve (app.py:5)",
     .evidence = "serve (app.py:5)",
     .text = "No thread is doing anything. The main thread has not moved for 3.00s: it is sleeping "
             "in futex, at serve (app.py:5).",
     .advice = "the stacks view, to see what it waits for. An idle program looks the same."},
    {"a program with a busy thread does not hang",
     "program\n" "run 100" TOKENIZE "hold/futex 3000" LOCK
     "helper busy\n" "run 3100" TOKENIZE,
     .lacks = "hang"},
    {"a program that waits for input does not hang",
     "program\n" "run 100" TOKENIZE "hold/read 3000" UPLOAD,
     .lacks = "hang"},
    {0},
};
// clang-format on
