#include "common/reader_access.h"

#include "common/sudo.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdint.h>
#include <sys/xattr.h>
#include <unistd.h>

bool reader_access_grant(int fd)
{
    uint32_t user = sudo_user_get().user;
    if (!user)
        return true;
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } list = {
        {POSIX_ACL_XATTR_VERSION},
        {
            {ACL_USER_OBJ, ACL_READ | ACL_WRITE, ACL_UNDEFINED_ID},
            {ACL_USER, ACL_READ, user},
            {ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID},
            {ACL_MASK, ACL_READ, ACL_UNDEFINED_ID},
            {ACL_OTHER, 0, ACL_UNDEFINED_ID},
        },
    };
    return fsetxattr(fd, "system.posix_acl_access", &list, sizeof(list), 0) == 0;
}

void reader_access_give(int fd)
{
    uint32_t user = sudo_user_get().user;
    if (user && fchown(fd, user, sudo_user_get().group) < 0)
        reader_access_grant(fd);
}
