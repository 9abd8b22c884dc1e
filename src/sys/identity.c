#include "sys/identity.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#define NO_GROUP 65534

Identity
identity_of_owner(const struct stat *desk)
{
	const struct passwd *account = getpwuid(desk->st_uid);
	if (account)
		return (Identity){ account->pw_uid, account->pw_gid, account->pw_dir };
	/* `chown 1234 desk` leaves root's group on it, which the owner must not get. */
	return (Identity){ desk->st_uid, desk->st_gid ? desk->st_gid : NO_GROUP, NULL };
}

bool
identity_assume(const Identity *identity)
{
	return geteuid() != 0 || identity->uid == 0 ||
	    (setgroups(0, NULL) == 0 && setgid(identity->gid) == 0 &&
	        setuid(identity->uid) == 0);
}
