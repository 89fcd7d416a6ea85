/* Views printed once, as text or as JSON. Each is one entry of the table in report.c. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/study.h"
#include "viewer/report/json.h"

#include <stdio.h>

struct report {
    const char *name;
    void (*print)(struct study *study, FILE *out);
    void (*describe)(struct study *study, json_object *into);
    bool can_compare;
};

extern const struct choices report_choices;

/* NULL for the one that stands in for the screen. */
void report_write(const struct report *report, struct study *study, bool as_json, FILE *out);

/* For the reports themselves. */
int report_width(void);

void overview_print(struct study *study, FILE *out);
void overview_describe(struct study *study, json_object *into);
void phases_print(struct study *study, FILE *out);
void phases_describe(struct study *study, json_object *into);
void ops_print(struct study *study, FILE *out);
void ops_describe(struct study *study, json_object *into);
void modules_print(struct study *study, FILE *out);
void modules_describe(struct study *study, json_object *into);
void ranks_print(struct study *study, FILE *out);
void ranks_describe(struct study *study, json_object *into);
void top_print(struct study *study, FILE *out);
void top_describe(struct study *study, json_object *into);
void tree_print(struct study *study, FILE *out);
void flame_print(struct study *study, FILE *out);
void tree_describe(struct study *study, json_object *into);
void timeline_print(struct study *study, FILE *out);
void timeline_describe(struct study *study, json_object *into);
void threads_print(struct study *study, FILE *out);
void threads_describe(struct study *study, json_object *into);
void stacks_print(struct study *study, FILE *out);
void stacks_describe(struct study *study, json_object *into);
void cuda_print(struct study *study, FILE *out);
void cuda_describe(struct study *study, json_object *into);
void health_print(struct study *study, FILE *out);
void health_describe(struct study *study, json_object *into);
