/* An export's file, at the moments when a kill could come. */
#include "tests/unit/support.h"

#include "viewer/export/draft.h"

#include <dirent.h>
#include <sys/stat.h>

static int files_in(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    if (folder)
        closedir(folder);
    return count;
}

TEST(a_draft_has_no_name_until_it_is_whole)
{
    AUTO_FREE char *path = ring_path("test");
    struct draft draft;
    assert_true(draft_init(&draft, path, 0640));
    fputs("half", draft.file);
    fflush(draft.file);
    assert_int_equal(files_in(ring_folder()), 0);

    fputs(" and half", draft.file);
    assert_true(draft_publish(&draft));
    draft_deinit(&draft);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, strlen("half and half"));
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_int_equal(files_in(ring_folder()), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_draft_has_no_name_until_it_is_whole)};
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
