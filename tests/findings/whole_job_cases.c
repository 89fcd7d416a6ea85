#include "tests/findings/cases.h"

#define MATMUL IN_MODEL ";libtorch_cpu.so!_ZN2at4_ops6matmul4callEv\n"
#define UNSEEN " [unseen]\n"
/* 5.5 s, of which no part reaches the limit of its own finding. */
#define SMALL_LOSSES \
    "run 1900" NEXT_BATCH "run 1400" SAVE "run 490" LOG "run 500" COMPILE "run 1210" AUGMENT

// clang-format off
const struct finding_case whole_job_cases[] = {
    /* too_few_samples */
    {"a run of under 1.5 s has too few samples",
     "rank 0\n" "run 1490" FORWARD,
     .kind = "too_few_samples", .cause = CAUSE_SHORT_RUN,
     .text = "There are too few samples to judge by: 1.49s of them, at 100 Hz.",
     .advice = "a longer run, or a higher --rate."},
    {"a run of 1.5 s has enough samples",
     "rank 0\n" "run 1500" FORWARD,
     .lacks = "too_few_samples"},
    {"49 periods are too few samples",
     "period 100\n" "rank 0\n" "run 4900" FORWARD,
     .kind = "too_few_samples", .cause = CAUSE_SHORT_RUN},
    {"50 periods are enough samples",
     "period 100\n" "rank 0\n" "run 5000" FORWARD,
     .lacks = "too_few_samples"},
    {"under a minute at a low rate has too few samples",
     "period 2000\n" "rank 0\n" "run 58000" FORWARD,
     .kind = "too_few_samples", .cause = CAUSE_SHORT_RUN},
    {"a minute has enough samples at any rate",
     "period 2000\n" "rank 0\n" "run 60000" FORWARD,
     .lacks = "too_few_samples"},
    {"a run that has just begun has too few samples",
     "live\n" "rank 0\n" "run 1000" FORWARD,
     .kind = "too_few_samples", .cause = CAUSE_JUST_STARTED,
     .text = "There are too few samples to judge by: 1.00s of them, at 100 Hz.",
     .advice = "waiting a moment."},
    {"a short window has too few samples",
     "rank 0\n" "run 10000" FORWARD, {.time.last = SECOND},
     .kind = "too_few_samples", .cause = CAUSE_SHORT_WINDOW,
     .text = "There are too few samples to judge by: 1.00s of them, at 100 Hz.",
     .advice = "a longer window."},

    /* summary */
    {"a program that does not train is summed up",
     "program\n" "sleep 3000" UPLOAD "run 7000" TOKENIZE,
     .kind = "summary", .cause = CAUSE_NOT_TRAINING, .percent = 70,
     .line = "tokenize (data.py:60)", .evidence = "tokenize (data.py:60)",
     .text = "This does not look like a training job. Its threads run 70% of the time, and wait "
             "30%. Most time goes to tokenize (data.py:60): 70%.",
     .advice = ""},
    {"CPU time is only summed up",
     "rank 0\n" "sleep 6000" NEXT_BATCH "run 3000" FORWARD "run 1000" AUGMENT,
     {.mode = &modes[MODE_CPU]},
     .kind = "summary", .cause = CAUSE_CPU_TIME_ONLY, .percent = 75, .line = "step (train.py:10)",
     .text = "CPU time alone cannot tell what a job waits for. Most time goes to step "
             "(train.py:10): 75%.",
     .advice = ""},
    {"the stacks that match a pattern are only summed up",
     "rank 0\n" "sleep 6000" NEXT_BATCH "run 4000" FORWARD "helper brief\n" "run 5000" UNSEEN,
     {.grep = "fit"},
     .kind = "summary", .cause = CAUSE_MATCHES_ONLY, .percent = 100, .line = "fit (train.py:40)",
     .text = "Only the stacks that match are counted, so the job is not judged. Its threads run 0% "
             "of the time, and wait 100%. Most time goes to fit (train.py:40): 100%.",
     .advice = ""},
    {"a summary of no stacks names nothing",
     "rank 0\n" "run 4000" FORWARD, {.grep = "nowhere"},
     .kind = "summary", .cause = CAUSE_MATCHES_ONLY,
     .text = "Only the stacks that match are counted, so the job is not judged."},

    /* unseen */
    {"a fifth of the CPU time is unseen",
     "rank 0\n" "run 8000" FORWARD "helper brief\n" "run 2000" UNSEEN,
     .kind = "unseen", .cause = CAUSE_BRIEF_THREADS, .percent = 20,
     .text = "20% of the CPU time went to threads or processes too brief to be sampled, so what it "
             "was spent on is unknown.",
     .advice = "a pool that keeps its threads or processes, or the bpf source, which sees them "
               "all."},
    {"under a fifth of the CPU time is unseen",
     "rank 0\n" "run 8010" FORWARD "helper brief\n" "run 1990" UNSEEN,
     .lacks = "unseen"},
    {"a tenth of a core is unseen",
     "program\n" "sleep 10000" UPLOAD "helper brief\n" "run 1000" UNSEEN,
     .kind = "unseen", .cause = CAUSE_BRIEF_THREADS, .percent = 100},
    {"under a tenth of a core is unseen",
     "program\n" "sleep 10000" UPLOAD "helper brief\n" "run 990" UNSEEN,
     .lacks = "unseen"},
    {"unseen time follows the alarms",
     "rank 0\n" "run 2000" LOG "run 8000" FORWARD "helper brief\n" "run 9000" UNSEEN,
     .kind = "logging", .cause = CAUSE_LOGGING, .who = "0", .percent = 20,
     .line = "note (train.py:80)", .then = "unseen"},
    {"unseen time follows a hang",
     "rank 0\n" STEPS "hold 4000" UPLOAD "helper brief\n" "run 2000" UNSEEN,
     .kind = "hang", .cause = CAUSE_STUCK, .who = "0", .line = "upload (train.py:90)",
     .then = "unseen"},
    {"unseen time gives way to three alarms",
     "rank 0\n" "run 3000" LOG "run 3000" SAVE "run 4000" COMPILE
     "helper brief\n" "run 9000" UNSEEN,
     .lacks = "unseen"},

    /* mixed and compute */
    {"a job that computes under 45% has mixed losses",
     "rank 0\n" SMALL_LOSSES "run 10" AUGMENT "run 4490" FORWARD,
     .kind = "mixed", .cause = CAUSE_MANY_SMALL_LOSSES, .percent = 55.1,
     .evidence = "fit (train.py:40)",
     .text = "The job computes only 45% of the time, for no single reason: data 19%, checkpoint "
             "14%, compile 5%, other 12%.",
     .advice = "the phases view, which gives the line behind each."},
    {"a job that computes 45% is healthy",
     "rank 0\n" SMALL_LOSSES "run 4500" FORWARD,
     .kind = "compute", .cause = CAUSE_COMPUTING, .percent = 45, .evidence = "step (train.py:10)",
     .text = "Nothing holds the job back: it computes 45% of the time.",
     .advice = "mixed precision or a compiler; the ops and modules views show where they would "
               "pay."},
    {"a sleep in the model is not computing",
     "rank 0\n" SMALL_LOSSES "sleep 500" FORWARD "run 4000" FORWARD "gpu 89\n",
     .kind = "mixed", .cause = CAUSE_MANY_SMALL_LOSSES, .percent = 60},
    {"a job that keeps its GPU 90% busy is healthy",
     "rank 0\n" SMALL_LOSSES "run 500" AUGMENT "run 4000" FORWARD "gpu 90\n",
     .kind = "compute", .cause = CAUSE_COMPUTING, .percent = 40,
     .text = "Nothing holds the job back: it computes 40% of the time, and keeps the GPU 90% "
             "busy."},
    {"time without Python frames counts neither for nor against computing",
     "rank 0\n" "run 6000 [gap];gemm\n" "run 1000" AUGMENT "run 3000" FORWARD,
     .kind = "compute", .cause = CAUSE_COMPUTING, .percent = 75},
    {"a healthy job's operator of 5% is named",
     "rank 0\n" "run 500" MATMUL "run 1990" IN_MODEL "\n" "run 7510" FORWARD,
     .kind = "compute", .cause = CAUSE_COMPUTING, .percent = 100,
     .text = "Nothing holds the job back: it computes 100% of the time. The largest operator is "
             "aten::matmul, at 5%."},
    {"a healthy job's operator of under 5% is not named",
     "rank 0\n" "run 490" MATMUL "run 9510" FORWARD,
     .kind = "compute", .cause = CAUSE_COMPUTING, .percent = 100,
     .text = "Nothing holds the job back: it computes 100% of the time."},
    {"a healthy job with a fifth of its time without native frames is told so",
     "rank 0\n" "run 8000" MATMUL "run 2000" IN_MODEL "\n",
     .kind = "compute", .cause = CAUSE_COMPUTING, .percent = 100,
     .text = "Nothing holds the job back: it computes 100% of the time. But 20% has no native "
             "frames, which would show operators and waits for a GPU."},
    {0},
};
// clang-format on
