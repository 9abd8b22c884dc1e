/*
 * branch.h - move the desk's branch and index, beside a person who uses git too.
 *
 * All is prepared in .git/nightdesk/, with no lock held:
 *
 *	base    a hard link to the index that we start from, which git only replaces
 *	tip     the commit that base is known to equal
 *	ref     the branch's next value
 *	index   the next index
 *	mark    the caller's name for this move
 *
 * Then we take git's locks, check that nothing changed, and rename ref and index
 * into place. The rename of ref is the commit point: after a crash, the move
 * named in mark has happened if and only if ref is gone.
 */
#pragma once

#include "history/repo.h"

/*
 * An error with the status EX_TEMPFAIL says what a person is doing, and that we
 * wait for them.
 */

/* Clears up after a crash or a failed move. *mark names the last move, or is NULL. */
bool branch_recover(Repo *repo, char **mark, GError **err);

/* Whether no git operation is under way, and no lock is held. It only reads. */
bool branch_is_free(Repo *repo, GError **err);

/* True if the index is known, unread, to hold just what tip does. */
bool branch_index_is_clean(const Repo *repo, const git_commit *tip);

/*
 * Checks that the branch is ours to move from tip, which may be NULL. *touched
 * says whether a person has changed index or branch since we last looked.
 */
bool branch_check(Repo *repo, const git_commit *tip, bool *touched, GError **err);

/* The index that branch_check() or branch_move() left. */
git_index *branch_index(Repo *repo, GError **err);

/* files maps each path that differs between the two commits to its new TreeFile. */
bool branch_move(Repo *repo, const git_commit *tip, const git_oid *next,
    GHashTable *files, const char *mark, GError **err);

/* Any other ref. It clears a lock that a crash left there, even if to is from. */
bool branch_move_other(
    Repo *repo, const char *name, const git_oid *from, const git_oid *to, GError **err);

/* The rest needs no Repo, and costs a few system calls. */

/*
 * A repack walks the history from each commit that it packs, only for the names of files.
 * This list of the tips of earlier repacks ends those walks.
 */
#define REPACKED_TIPS ".git/nightdesk/repacked"
void branch_note_repack(int root);

/* Whether the desk's files are those of a rebase, or of another branch. */
bool branch_is_away(int root);

/* Whether git has just been changing files, after since, and may not be done. */
bool branch_is_in_flux(int root, gint64 since, gint64 now);
