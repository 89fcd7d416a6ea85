/* Views printed once, as text or as JSON. Each is one entry of the table in report.c. */
#pragma once

#include "common/cli.h"
#include "viewer/report/json.h"
#include "viewer/views/arrangement.h"

#include <stdio.h>

struct report {
    const char *name;
    void (*print)(struct analysis *analysis, struct arrangement arrangement, FILE *out);
    void (*describe)(struct analysis *analysis, struct arrangement arrangement, json_object *into);
    bool can_compare;
};

extern const struct choices report_choices;

/* NULL for the one that stands in for the screen. */
void report_write(const struct report *report, struct analysis *analysis,
                  struct arrangement arrangement, bool as_json, FILE *out);

/* For the reports themselves. */
int report_width(void);

void overview_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void overview_describe(struct analysis *analysis, struct arrangement arrangement,
                       json_object *into);
void phases_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void phases_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void ops_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void ops_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void modules_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void modules_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void ranks_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void ranks_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void top_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void top_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void tree_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void flame_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void tree_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void timeline_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void timeline_describe(struct analysis *analysis, struct arrangement arrangement,
                       json_object *into);
void threads_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void threads_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void stacks_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void stacks_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void cuda_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void cuda_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
void health_print(struct analysis *analysis, struct arrangement arrangement, FILE *out);
void health_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into);
