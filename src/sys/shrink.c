#include "sys/shrink.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <glib.h>

/* A thread's heap is trimmed only by free(), whose threshold grows unless it is set. */
void
shrink_prepare(void)
{
	mallopt(M_TRIM_THRESHOLD, 512 * 1024);
	mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
}

/* Under ASan glibc's heap is never set up, and two threads that trim it race to do so. */
void
shrink_heap(void)
{
#ifndef __SANITIZE_ADDRESS__
	malloc_trim(0);
#endif
}

static int
drop_constant_pages(
    struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, G_GNUC_UNUSED void *data)
{
	size_t page = getpagesize();
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *part = &object->dlpi_phdr[i];
		size_t start = object->dlpi_addr + part->p_vaddr;
		size_t first = (start + page - 1) / page * page,
		       end = (start + part->p_memsz) / page * page;
		if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) && first < end)
			madvise(GSIZE_TO_POINTER(first), end - first, MADV_DONTNEED);
	}
	return 0;
}

void
shrink_code(void)
{
	dl_iterate_phdr(drop_constant_pages, NULL);
}
