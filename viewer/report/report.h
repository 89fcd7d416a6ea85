/* Views printed once, as text or as JSON. Each is one entry of the table in report.c. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/study.h"
#include "viewer/names/roster.h"

#include <json-c/json.h>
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
json_object *json_number(double number);
void json_sort_by_share(json_object *rows);
void json_add_weights(json_object *object, const struct study *study,
                      const struct weights *weights);
void json_add_file(json_object *object, const struct names *names, uint32_t function);
void json_add_text(json_object *object, const char *key, const char *text);
void json_add_flag(json_object *object, const char *key, bool flag);
json_object *json_add_array(json_object *object, const char *key);
/* One of the profile's; null for an empty one. */
void json_add_string(json_object *object, const char *key, const struct profile *profile,
                     uint32_t string);
/* Its PID, name, role and ranks. */
void json_add_process(json_object *object, const struct profile *profile, uint32_t process);
/* Their "ranks" and their "hosts", each once. */
void json_add_roster(json_object *object, const struct profile *profile,
                     const struct roster *roster);
/* The path to a call, outermost first, as "frames". */
void json_add_frames(json_object *object, const struct call_tree *tree, uint32_t call);
void json_add_count(json_object *object, const char *key, uint64_t count);
void json_add_number(json_object *object, const char *key, double number);
void json_add_seconds(json_object *object, const char *key, uint64_t ns);
/* Also releases the object. */
void json_write(json_object *object, FILE *out);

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
