#include "history/tree.h"

#include <string.h>

typedef struct {
	TreeFile file;
	GPtrArray *entries; /* of a folder that has been read, by name */
	bool changed;
	char name[]; /* a folder's ends in a slash, which makes git's order strcmp()'s */
} Node;

struct Tree {
	Repo *repo;
	Node *root;
};

static void
node_free(void *data)
{
	Node *node = data;
	g_clear_pointer(&node->entries, g_ptr_array_unref);
	g_free(node);
}

static Node *
node_new(const char *name, size_t length, const TreeFile *file)
{
	Node *node = g_malloc0(sizeof *node + length + 2);
	node->file = *file;
	memcpy(node->name, name, length);
	if (file->mode == GIT_FILEMODE_TREE)
		node->name[length] = '/';
	return node;
}

Tree *
tree_open(Repo *repo, const git_commit *commit)
{
	TreeFile root = { .mode = GIT_FILEMODE_TREE };
	if (commit)
		root.id = *git_commit_tree_id(commit);
	Tree *tree = g_new(Tree, 1);
	*tree = (Tree){ repo, node_new("", 0, &root) };
	tree->root->changed = !commit;
	return tree;
}

void
tree_free(Tree *tree)
{
	node_free(tree->root);
	g_free(tree);
}

static bool
read_folder(Repo *repo, Node *folder, GError **err)
{
	if (folder->entries)
		return true;
	g_autoptr(git_tree) stored = NULL;
	if (!git_oid_is_zero(&folder->file.id) &&
	    git_tree_lookup(&stored, repo->git, &folder->file.id) < 0)
		return fail_git(err, "read a git tree");

	folder->entries = g_ptr_array_new_with_free_func(node_free);
	for (size_t i = 0; stored && i < git_tree_entrycount(stored); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(stored, i);
		const char *name = git_tree_entry_name(entry);
		TreeFile file = { *git_tree_entry_id(entry),
			git_tree_entry_filemode(entry) };
		g_ptr_array_add(folder->entries, node_new(name, strlen(name), &file));
	}
	return true;
}

/* The entry of this name, or NULL; *at is where it is or belongs. */
static Node *
find(const Node *folder, const char *name, guint *at)
{
	guint low = 0, high = folder->entries->len;
	while (low < high) {
		*at = low + (high - low) / 2;
		Node *node = folder->entries->pdata[*at];
		int order = strcmp(name, node->name);
		if (order == 0)
			return node;
		if (order < 0)
			high = *at;
		else
			low = *at + 1;
	}
	*at = low;
	return NULL;
}

/* The first component of path, with its slash. */
static char *
first_name(const char *path)
{
	return g_strndup(path, strcspn(path, "/") + 1);
}

bool
tree_get(Tree *tree, const char *path, TreeFile *file, GError **err)
{
	Node *node = tree->root;
	while (node && *path) {
		if (!read_folder(tree->repo, node, err))
			return false;
		g_autofree char *name = first_name(path);
		node = find(node, name, &(guint){ 0 });
		path += strlen(name);
	}
	*file = node ? node->file : (TreeFile){ 0 };
	return true;
}

static void
remove_entry(Node *folder, const char *name)
{
	guint at = 0;
	if (find(folder, name, &at))
		g_ptr_array_remove_index(folder->entries, at);
}

static Node *
add_entry(Node *folder, const char *name, bool is_folder)
{
	size_t length = strlen(name) - is_folder;
	g_autofree char *rival =
	    g_strdup_printf("%.*s%s", (int)length, name, is_folder ? "" : "/");
	remove_entry(folder, rival);

	guint at = 0;
	find(folder, name, &at);
	Node *node = node_new(
	    name, length, &(TreeFile){ .mode = is_folder ? GIT_FILEMODE_TREE : 0 });
	g_ptr_array_insert(folder->entries, (int)at, node);
	return node;
}

static bool
set_below(Repo *repo, Node *folder, const char *path, const TreeFile *file, GError **err)
{
	if (!read_folder(repo, folder, err))
		return false;
	g_autofree char *name = first_name(path);
	const char *rest = path + strlen(name);
	Node *node = find(folder, name, &(guint){ 0 });
	if (!node && !file->mode)
		return true;
	if (!node)
		node = add_entry(folder, name, *rest);

	if (!*rest)
		node->file = *file;
	else if (!set_below(repo, node, rest, file, err))
		return false;
	if (*rest ? !node->entries->len : !file->mode)
		remove_entry(folder, name);
	folder->changed = true;
	return true;
}

bool
tree_set(Tree *tree, const char *path, const TreeFile *file, GError **err)
{
	return set_below(tree->repo, tree->root, path, file, err);
}

void
tree_append_entry(GString *out, const char *name, size_t length, const TreeFile *file)
{
	for (int shift = file->mode == GIT_FILEMODE_TREE ? 12 : 15; shift >= 0;
	     shift -= 3)
		g_string_append_c(out, '0' + (file->mode >> shift & 7));
	g_string_append_c(out, ' ');
	g_string_append_len(out, name, (gssize)length);
	g_string_append_c(out, '\0');
	g_string_append_len(out, (const char *)file->id.id, GIT_OID_RAWSZ);
}

static void
write_folder(Node *folder, const char *above, Pack *pack)
{
	g_autofree char *path = g_strconcat(above, folder->name, NULL);
	GString *out = g_string_new(NULL);
	for (guint i = 0; folder->entries && i < folder->entries->len; i++) {
		Node *node = folder->entries->pdata[i];
		if (node->changed)
			write_folder(node, path, pack);
		tree_append_entry(out, node->name, strcspn(node->name, "/"), &node->file);
	}
	g_autoptr(GBytes) content = g_string_free_to_bytes(out);
	folder->file.id = pack_add(pack, GIT_OBJECT_TREE, content, path);
	folder->changed = false;
}

git_oid
tree_write(Tree *tree, Pack *pack)
{
	if (tree->root->changed)
		write_folder(tree->root, "", pack);
	return tree->root->file.id;
}
