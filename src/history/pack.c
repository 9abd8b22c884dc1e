#include "history/pack.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <zlib.h>

#include "base/error.h"
#include "base/file.h"
#include "history/locks.h"

#define PACKS "objects/pack"
#define HEADER_SIZE 12

/* Below this size, starting zlib or making a delta costs more than it saves. */
#define SMALL KIB
#define LONGEST_CHAIN 50

typedef struct {
	git_oid id;
	guint32 crc, offset;
} Placed;

/* The latest object of a series. */
typedef struct {
	GBytes *content;
	size_t offset;
	int depth;
} Base;

struct Pack {
	GByteArray *bytes;
	GHashTable *placed; /* a set of Placed */
	GHashTable *bases;
};

static void
base_free(void *data)
{
	g_bytes_unref(((Base *)data)->content);
	g_free(data);
}

Pack *
pack_new(void)
{
	Pack *pack = g_new(Pack, 1);
	pack->bytes = g_byte_array_set_size(g_byte_array_new(), HEADER_SIZE);
	pack->placed = g_hash_table_new_full(repo_id_hash, repo_id_equal, g_free, NULL);
	pack->bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, base_free);
	return pack;
}

void
pack_free(Pack *pack)
{
	g_byte_array_unref(pack->bytes);
	g_hash_table_unref(pack->placed);
	g_hash_table_unref(pack->bases);
	g_free(pack);
}

size_t
pack_size(const Pack *pack)
{
	return pack->bytes->len;
}

static void
put_byte(GByteArray *out, size_t value)
{
	g_byte_array_append(out, &(guint8){ value }, 1);
}

static void
put_word(GByteArray *out, guint32 value)
{
	g_byte_array_append(out, (const guint8 *)&(guint32){ GUINT32_TO_BE(value) }, 4);
}

static void
put_little_endian(GByteArray *out, size_t value, int width)
{
	for (int i = 0; i < width; i++)
		put_byte(out, value >> (8 * i));
}

static void
put_size(GByteArray *out, size_t size)
{
	for (; size > 0x7f; size >>= 7)
		put_byte(out, 0x80 | size);
	put_byte(out, size);
}

static void
put_type(GByteArray *out, git_object_t type, size_t size)
{
	put_byte(out, (size > 0xf ? 0x80 : 0) | type << 4 | (size & 0xf));
	if (size > 0xf)
		put_size(out, size >> 4);
}

static void
put_distance(GByteArray *out, size_t distance, guint8 more)
{
	if (distance > 0x7f)
		put_distance(out, (distance >> 7) - 1, 0x80);
	put_byte(out, more | (distance & 0x7f));
}

static void
put_deflated(GByteArray *out, const guint8 *data, size_t size, int level)
{
	if (size < SMALL) {
		/* A zlib stream of one stored block. */
		g_byte_array_append(out, (const guint8[]){ 0x78, 0x01, 0x01 }, 3);
		put_little_endian(out, size, 2);
		put_little_endian(out, ~size, 2);
		g_byte_array_append(out, data, size);
		put_word(out, adler32(1, data, size));
		return;
	}
	guint start = out->len;
	uLongf room = compressBound(size);
	g_byte_array_set_size(out, start + room);
	if (compress2(out->data + start, &room, data, size, level) != Z_OK)
		g_error("zlib is out of memory");
	g_byte_array_set_size(out, start + room);
}

static void
put_copy(GByteArray *delta, size_t from, size_t size)
{
	for (size_t step; size; from += step, size -= step) {
		step = MIN(size, 0xffffff);
		put_byte(delta, 0xff);
		put_little_endian(delta, from, 4);
		put_little_endian(delta, step, 3);
	}
}

static void
put_insert(GByteArray *delta, const guint8 *data, size_t size)
{
	for (size_t step; size; data += step, size -= step) {
		step = MIN(size, 0x7f);
		put_byte(delta, step);
		g_byte_array_append(delta, data, step);
	}
}

/* Keeps the head and the tail that both share: all of a log, or of a large folder. */
static GByteArray *
delta_between(GBytes *base, GBytes *content)
{
	size_t old_size = 0, size = 0, head = 0, tail = 0;
	const guint8 *old = g_bytes_get_data(base, &old_size);
	const guint8 *data = g_bytes_get_data(content, &size);
	size_t shorter = MIN(old_size, size);
	while (head < shorter && old[head] == data[head])
		head++;
	while (head + tail < shorter && old[old_size - 1 - tail] == data[size - 1 - tail])
		tail++;

	GByteArray *delta = g_byte_array_new();
	put_size(delta, old_size);
	put_size(delta, size);
	put_copy(delta, 0, head);
	put_insert(delta, data + head, size - head - tail);
	put_copy(delta, old_size - tail, tail);
	return delta;
}

static void
put_object(Pack *pack, git_object_t type, GBytes *content, const char *series)
{
	size_t size = g_bytes_get_size(content);
	Base next = { .content = content, .offset = pack->bytes->len };
	g_autofree char *key =
	    series && size >= SMALL ? g_strdup_printf("%d %s", type, series) : NULL;
	const Base *base = key ? g_hash_table_lookup(pack->bases, key) : NULL;
	if (base && base->depth < LONGEST_CHAIN) {
		g_autoptr(GByteArray) delta = delta_between(base->content, content);
		put_type(pack->bytes, GIT_OBJECT_OFS_DELTA, delta->len);
		put_distance(pack->bytes, next.offset - base->offset, 0);
		put_deflated(pack->bytes, delta->data, delta->len, Z_BEST_SPEED);
		next.depth = base->depth + 1;
	} else {
		put_type(pack->bytes, type, size);
		/* A tree is mostly ids, which do not compress; a repack makes it a delta.
		 */
		put_deflated(pack->bytes, g_bytes_get_data(content, NULL), size,
		    type == GIT_OBJECT_TREE ? Z_NO_COMPRESSION : Z_BEST_SPEED);
	}
	if (key) {
		g_bytes_ref(content);
		g_hash_table_insert(
		    pack->bases, g_steal_pointer(&key), g_memdup2(&next, sizeof next));
	}
}

git_oid
pack_add(Pack *pack, git_object_t type, GBytes *content, const char *series)
{
	Placed placed = { .offset = pack->bytes->len };
	git_odb_hash(&placed.id, g_bytes_get_data(content, NULL) ?: "",
	    g_bytes_get_size(content), type);
	if (!g_hash_table_contains(pack->placed, &placed)) {
		put_object(pack, type, content, series);
		placed.crc = crc32(0, pack->bytes->data + placed.offset,
		    pack->bytes->len - placed.offset);
		g_hash_table_add(pack->placed, g_memdup2(&placed, sizeof placed));
	}
	return placed.id;
}

static git_oid
put_checksum(GByteArray *out)
{
	git_oid sum;
	g_autoptr(GChecksum) sha = g_checksum_new(G_CHECKSUM_SHA1);
	g_checksum_update(sha, out->data, out->len);
	g_checksum_get_digest(sha, sum.id, &(gsize){ sizeof sum.id });
	g_byte_array_append(out, sum.id, sizeof sum.id);
	return sum;
}

static int
by_id(const void *a, const void *b)
{
	return git_oid_cmp(*(const git_oid *const *)a, *(const git_oid *const *)b);
}

static GByteArray *
index_of(const Pack *pack, const git_oid *sum)
{
	guint count = 0;
	g_autofree Placed **all =
	    (Placed **)g_hash_table_get_keys_as_array(pack->placed, &count);
	qsort(all, count, sizeof *all, by_id);

	GByteArray *out = g_byte_array_new();
	put_word(out, 0xff744f63);
	put_word(out, 2);
	for (guint first = 0, i = 0; first < 256; first++) {
		while (i < count && all[i]->id.id[0] == first)
			i++;
		put_word(out, i);
	}
	for (guint i = 0; i < count; i++)
		g_byte_array_append(out, all[i]->id.id, GIT_OID_RAWSZ);
	for (guint i = 0; i < count; i++)
		put_word(out, all[i]->crc);
	for (guint i = 0; i < count; i++)
		put_word(out, all[i]->offset);
	g_byte_array_append(out, sum->id, GIT_OID_RAWSZ);
	put_checksum(out);
	return out;
}

static bool
install(Repo *repo, const char *stem, const char *ending, GByteArray *bytes, GError **err)
{
	g_autofree char *path = g_strconcat(stem, ending, NULL);
	return repo_draft(repo, OUR_GIT_DIR "pack", bytes->data, bytes->len, err) &&
	    (renameat(repo->dir, OUR_GIT_DIR "pack", repo->dir, path) == 0 ||
	        fail_errno(err, "write .git/%s", path));
}

bool
pack_write(Pack *pack, Repo *repo, GError **err)
{
	guint32 count = g_hash_table_size(pack->placed);
	if (!count)
		return true;
	guint32 header[] = { GUINT32_TO_BE(0x5041434b), GUINT32_TO_BE(2),
		GUINT32_TO_BE(count) };
	memcpy(pack->bytes->data, header, HEADER_SIZE);
	git_oid sum = put_checksum(pack->bytes);
	g_autoptr(GByteArray) index = index_of(pack, &sum);

	g_autofree char *stem = g_strconcat(PACKS "/pack-", git_oid_tostr_s(&sum), NULL);
	g_autofree char *keep = g_strconcat(stem, ".keep", NULL);
	if (!lock_take(repo->dir, keep) && errno != EEXIST)
		return fail_errno(err, "create .git/%s", keep);
	bool written = install(repo, stem, ".pack", pack->bytes, err) &&
	    install(repo, stem, ".idx", index, err) && sync_path(repo->dir, PACKS, err);

	g_byte_array_set_size(pack->bytes, HEADER_SIZE);
	g_hash_table_remove_all(pack->placed);
	g_hash_table_remove_all(pack->bases);
	return written;
}

void
pack_release(Repo *repo)
{
	g_autoptr(GPtrArray) names = file_list(repo->dir, PACKS);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(PACKS, names->pdata[i], NULL);
		if (g_str_has_suffix(path, ".keep"))
			lock_release(repo->dir, path, NULL);
	}
}

void
pack_remove_unfinished(Repo *repo)
{
	g_autofree char *folder = g_build_filename(repo->path, ".git", PACKS, NULL);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(PACKS, name, NULL);
		g_autofree char *index =
		    g_strdup_printf(PACKS "/%.*s.idx", (int)strcspn(name, "."), name);
		if (!file_exists(repo->dir, index))
			unlinkat(repo->dir, path, 0);
	}
}

guint
pack_count(int root)
{
	g_autoptr(GPtrArray) names = file_list(root, ".git/" PACKS);
	guint count = 0;
	for (guint i = 0; i < names->len; i++)
		count += g_str_has_suffix(names->pdata[i], ".pack");
	return count;
}
