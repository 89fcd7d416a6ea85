#include "tests/findings/cases.h"

/* Each is ten seconds. */
#define WAITS_30_PERCENT "sleep 3000" ALL_REDUCE "run 7000" FORWARD
#define WAITS_60_PERCENT "sleep 6000" ALL_REDUCE "run 4000" FORWARD

// clang-format off
const struct finding_case straggler_cases[] = {
    {"a rank for which another waits over 20% is a straggler",
     "rank 0\n" "sleep 2010" ALL_REDUCE "run 7990" FORWARD
     "rank 1\n" "run 2010" AUGMENT "run 7990" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "1", .percent = 20.1,
     .line = "augment (data.py:50)", .evidence = "augment (data.py:50)",
     .text = "Rank 1 holds the job back: rank 0 waits for it 20% of the time. It spends 20% in "
             "augment (data.py:50).",
     .advice = "sharing that work out evenly, or moving it off the training thread."},
    {"a rank for which another waits under 20% is no straggler",
     "rank 0\n" "sleep 1990" ALL_REDUCE "run 8010" FORWARD
     "rank 1\n" "run 1990" AUGMENT "run 8010" FORWARD,
     .lacks = "straggler"},
    {"the first of two ranks is the straggler",
     "rank 0\n" "run 3000" AUGMENT "run 7000" FORWARD
     "rank 1\n" WAITS_30_PERCENT,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "0", .percent = 30,
     .line = "augment (data.py:50)",
     .text = "Rank 0 holds the job back: rank 1 waits for it 30% of the time. It spends 30% in "
             "augment (data.py:50)."},
    {"a straggler without a number goes by its PID",
     "thread 7 7 -1 python\n" WAITS_30_PERCENT
     "thread 8 8 -1 python\n" "run 3000" AUGMENT "run 7000" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "8", .percent = 30,
     .line = "augment (data.py:50)",
     .text = "python (8, rank unknown) holds the job back: python (7, rank unknown) waits for it "
             "30% of the time. It spends 30% in augment (data.py:50)."},
    {"waits for the GPU also show a straggler, and are then no finding themselves",
     "rank 0-1\n" "run 3000" GPU_SYNC "run 7000" FORWARD
     "rank 2\n" "run 3000" AUGMENT "run 7000" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "2", .percent = 30,
     .line = "augment (data.py:50)"},
    {"a rank that waits in its launches is no straggler",
     "rank 0\n" "run 3000" GPU_SYNC "run 7000" FORWARD
     "rank 1\n" "run 3000" LAUNCH "run 7000" FORWARD,
     .lacks = "straggler"},
    {"a straggler that exceeds the others by under 10 points anywhere is only slower",
     "rank 0-1\n" WAITS_30_PERCENT
     "rank 2\n" "run 990" AUGMENT "run 990" TOKENIZE "run 990" UPLOAD "run 7030" FORWARD,
     .kind = "straggler", .cause = CAUSE_SLOWER_RANK, .who = "2", .percent = 30,
     .text = "Rank 2 holds the job back: the others wait for it 30% of the time. It does the same "
             "work as the others, more slowly.",
     .advice = "checking that rank's batch sizes, cores and device."},
    {"a straggler that exceeds the others by over 10 points in a function has extra work",
     "rank 0-1\n" WAITS_30_PERCENT
     "rank 2\n" "run 1010" AUGMENT "run 990" TOKENIZE "run 990" UPLOAD "run 7010" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "2", .percent = 30,
     .line = "augment (data.py:50)"},
    {"stragglers with one cause share a sentence",
     "rank 0-2\n" WAITS_60_PERCENT
     "rank 3\n" "sleep 1000" ALL_REDUCE "run 5000" AUGMENT "run 4000" FORWARD
     "rank 4\n" "run 6000" AUGMENT "run 4000" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "4 3", .percent = 60,
     .line = "augment (data.py:50)",
     .text = "Ranks 3-4 hold the job back: the others wait for them 60% of the time. They spend "
             "50% to 60% in augment (data.py:50)."},
    {"up to three causes of stragglers are named",
     "rank 0-4\n" WAITS_60_PERCENT
     "rank 5\n" "run 6000" AUGMENT "run 4000" FORWARD
     "rank 6\n" "sleep 500" ALL_REDUCE "run 5500" TOKENIZE "run 4000" FORWARD
     "rank 7\n" "sleep 1000" ALL_REDUCE "run 5000" UPLOAD "run 4000" FORWARD
     "rank 8\n" "sleep 1500" ALL_REDUCE "run 8500" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "5 6 7 8", .percent = 60,
     .line = "augment (data.py:50)",
     .text = "Ranks 5-8 hold the job back: the others wait for them 60% of the time. Rank 5 spends "
             "60% in augment (data.py:50). Rank 6 spends 55% in tokenize (data.py:60). Rank 7 "
             "spends 50% in upload (train.py:90)."},
    {"all ranks of one host are stragglers",
     "host a\n" "rank 0-1\n" WAITS_30_PERCENT
     "host b\n" "rank 2-3\n" "run 3000" AUGMENT "run 7000" FORWARD,
     .kind = "straggler", .cause = CAUSE_SLOW_HOST, .who = "2 3", .percent = 30,
     .line = "augment (data.py:50)",
     .text = "Ranks 2-3 on b hold the job back: the others wait for them 30% of the time. They "
             "spend 30% in augment (data.py:50).",
     .advice = "another node, since all ranks of this one are late; check its disks and devices."},
    {"one straggler of a host does not make it a slow host",
     "host a\n" "rank 0-1\n" WAITS_30_PERCENT
     "host b\n" "rank 2\n" WAITS_30_PERCENT "rank 3\n" "run 3000" AUGMENT "run 7000" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "3", .percent = 30,
     .line = "augment (data.py:50)"},
    {"a rank that was seen for under 1.5 s is no straggler",
     "rank 0\n" WAITS_30_PERCENT
     "rank 1\n" "run 1400" AUGMENT "end\n",
     .lacks = "straggler"},
    {"a rank that ended early is a straggler if the others waited meanwhile",
     "rank 0\n" WAITS_30_PERCENT
     "rank 1\n" "run 1600" AUGMENT "end\n",
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "1", .percent = 30,
     .line = "augment (data.py:50)"},
    {"a rank that ended early is no straggler if the others waited only later",
     "rank 0\n" "run 2000" FORWARD WAITS_30_PERCENT
     "rank 1\n" "run 1600" AUGMENT "end\n",
     .lacks = "straggler"},
    {"a rank that was seen for over 95% of the time is a straggler by its totals",
     "rank 0\n" "run 7900" FORWARD "sleep 2100" ALL_REDUCE
     "rank 1\n" "run 9600" FORWARD "end\n",
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "1", .percent = 21,
     .line = "step (train.py:10)"},
    {"a rank that was seen for under 95% of the time is no straggler by its totals",
     "rank 0\n" "run 7900" FORWARD "sleep 2100" ALL_REDUCE
     "rank 1\n" "run 9400" FORWARD "end\n",
     .lacks = "straggler"},
    {"a straggler comes before its own cause",
     "rank 0\n" WAITS_60_PERCENT
     "rank 1\n" "run 7000" NEXT_BATCH "run 3000" FORWARD,
     .kind = "straggler", .cause = CAUSE_EXTRA_WORK, .who = "1", .percent = 60,
     .line = "fit (train.py:40)", .then = "data"},
    {"a checkpoint comes before the straggler that it makes",
     "rank 0\n" "run 3000" SAVE "run 7000" FORWARD
     "rank 1\n" WAITS_30_PERCENT,
     .kind = "checkpoint", .cause = CAUSE_CHECKPOINTS, .who = "0", .percent = 30,
     .line = "persist (train.py:50)", .then = "straggler"},
    {0},
};
// clang-format on
