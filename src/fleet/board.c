#include "fleet/board.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/mount.h"

#define BOARD ".fleet"
#define WAITING BOARD "/waiting"
#define STRANDED BOARD "/stranded"
#define ALIVE ".alive"

struct Board {
	int dir, serving, alive;
	bool shared;
	char *mine;
	GPtrArray *nodes; /* as last listed */
};

static bool
lock(int fd, short type)
{
	return fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = type }) == 0;
}

static int
create(int dir, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	return file_open_beneath(dir, path, O_RDWR | O_CREAT);
}

static void
delete_entry(const Board *board, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	unlinkat(board->dir, path, 0);
}

static bool
move(const Board *board, const char *name, const char *from, const char *to)
{
	g_autofree char *old = g_build_filename(from, name, NULL),
	                *new = g_build_filename(to, name, NULL);
	return renameat(board->dir, old, board->dir, new) == 0;
}

/* Under a dot until it is locked, or others would take it for dead. */
static bool
enter(Board *board, GError **err)
{
	close_fdp(&board->serving);
	board->serving = create(board->dir, ".", SERVING_FILE);
	if (!lock(board->serving, F_RDLCK) || fchmod(board->serving, 0644) < 0)
		return fail_errno(err, "lock " SERVING_FILE);
	if (!board->shared)
		return true;

	g_autofree char *id = id_random(8);
	g_autofree char *draft = g_strconcat(BOARD "/.", id, NULL);
	g_free(board->mine);
	board->mine = g_strconcat(BOARD "/", g_get_host_name(), ".", id, NULL);
	if (!file_make_dirs(board->dir, WAITING, err) ||
	    !file_make_dirs(board->dir, STRANDED, err) ||
	    !file_make_dirs(board->dir, draft, err))
		return false;
	close_fdp(&board->alive);
	board->alive = create(board->dir, draft, ALIVE);
	return (lock(board->alive, F_WRLCK) &&
	           renameat(board->dir, draft, board->dir, board->mine) == 0) ||
	    fail_errno(err, "create %s", board->mine);
}

static void
clear_away(const Board *board, const char *node)
{
	g_autoptr(GPtrArray) desks = file_list(board->dir, node);
	for (guint i = 0; i < desks->len; i++)
		move(board, desks->pdata[i], node, STRANDED);
	delete_entry(board, node, ALIVE);
	unlinkat(board->dir, node, AT_REMOVEDIR);
}

Board *
board_join(int dir, GError **err)
{
	Board *board = g_new(Board, 1);
	*board = (Board){ dir, -1, -1, mount_is_shared(dir), NULL, g_ptr_array_new() };
	if (enter(board, err))
		return board;
	board_leave(board);
	return NULL;
}

void
board_leave(Board *board)
{
	close_fdp(&board->serving);
	close_fdp(&board->alive);
	if (board->mine)
		clear_away(board, board->mine);
	g_ptr_array_unref(board->nodes);
	g_free(board->mine);
	g_free(board);
}

bool
board_is_shared(const Board *board)
{
	return board->shared;
}

void
board_post(Board *board, const char *desk)
{
	if (board->shared)
		close_fdp(&(int){ create(board->dir, WAITING, desk) });
}

bool
board_take(Board *board, const char *desk)
{
	if (!board->shared)
		return true;
	bool was_stranded = move(board, desk, STRANDED, board->mine);
	return move(board, desk, WAITING, board->mine) || was_stranded;
}

bool
board_keep(Board *board, const char *desk)
{
	autoclose int entry = board->shared ? create(board->dir, board->mine, desk) : -1;
	return !board->shared || entry >= 0;
}

void
board_release(Board *board, const char *desk)
{
	if (board->shared)
		delete_entry(board, board->mine, desk);
}

GPtrArray *
board_list(Board *board, BoardList list)
{
	return file_list(board->dir, list == BOARD_STRANDED ? STRANDED : WAITING);
}

static bool
is_dead_node(const Board *board, const char *node)
{
	if (g_strv_contains(
	        (const char *[]){ WAITING, STRANDED, board->mine, NULL }, node))
		return false;
	g_autofree char *path = g_build_filename(node, ALIVE, NULL);
	autoclose int alive = file_open_beneath(board->dir, path, O_RDONLY);
	return alive < 0 ? errno == ENOENT : lock(alive, F_RDLCK);
}

bool
board_review(Board *board)
{
	/* A descriptor that has lost its lock fails for good. */
	if (fdatasync(board->alive) < 0 || !file_exists(board->dir, board->mine))
		return enter(board, NULL);

	g_autoptr(GPtrArray) before = board->nodes;
	board->nodes = file_list(board->dir, BOARD);
	for (guint i = board->nodes->len; i-- > 0;) {
		g_autofree char *node =
		    g_build_filename(BOARD, board->nodes->pdata[i], NULL);
		if (is_dead_node(board, node)) {
			clear_away(board, node);
			g_ptr_array_remove_index(board->nodes, i);
		}
	}
	for (guint i = 0; i < before->len; i++)
		if (!g_ptr_array_find_with_equal_func(
		        board->nodes, before->pdata[i], g_str_equal, NULL))
			return true;
	return false;
}
