#include "viewer/report/report.h"

#include "common/clock.h"

static const struct report reports[] = {
    {"top", top_print, top_describe},
    {"health", health_print, health_describe},
};

const struct choices report_choices = CHOICES("view", reports);

void report_write(const struct report *report, struct study *study, bool as_json, FILE *out)
{
    report = report ? report : &reports[0];
    if (!as_json) {
        report->print(study, out);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_text(object, "view", report->name);
    report->describe(study, object);
    json_write(object, out);
}

void json_add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, json_object_new_string(text));
}

void json_add_count(json_object *object, const char *key, uint64_t count)
{
    json_object_object_add(object, key, json_object_new_uint64(count));
}

void json_add_number(json_object *object, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof(text), "%.9g", number);
    json_object_object_add(object, key, json_object_new_double_s(number, text));
}

void json_add_seconds(json_object *object, const char *key, uint64_t ns)
{
    json_add_number(object, key, (double)ns / SECOND);
}

void json_write(json_object *object, FILE *out)
{
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    fprintf(out, "%s\n", json_object_to_json_string_ext(object, style));
    json_object_put(object);
}
