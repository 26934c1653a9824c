/*
 * Finds the real functions, and stands in for dlsym() and dlvsym(): a look-up on a handle, which
 * is how NCCL loads verbs, would otherwise pass a preloaded library by.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "hooks.h"

typedef void *dlsym_fn(void *, const char *);
typedef void *dlvsym_fn(void *, const char *, const char *);

static const struct {
	const char *name, *version;
	void *ours;
} hooks[] = {
#define X(name, version) { #name, version, (void *)(name) },
	FS_HOOKS(X)
#undef X
};

static const void *dynamic_table(const struct link_map *library, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
		ElfW(Addr) address = entry->d_un.d_ptr;

		/* On some machines the loader leaves these unrelocated. */
		if (entry->d_tag == tag)
			return (const void *)(address +
					      (address < library->l_addr ? library->l_addr : 0));
	}
	return NULL;
}

/* Not strcmp(): a sanitizer replaces that, and calls dlsym() before its replacement works. */
static bool same_text(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

/* A look-up in one library's GNU hash table. */
static void *defined_in(const struct link_map *library, const char *name)
{
	const uint32_t *table = dynamic_table(library, DT_GNU_HASH), *buckets, *chain;
	const ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
	const char *strings = dynamic_table(library, DT_STRTAB);
	uint32_t hash = 5381;

	if (!table || !symbols || !strings)
		return NULL;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(*table));
	chain = buckets + table[0] - table[1];
	for (uint32_t i = buckets[hash % table[0]]; i; i = chain[i] & 1 ? 0 : i + 1)
		if (symbols[i].st_shndx != SHN_UNDEF &&
		    same_text(strings + symbols[i].st_name, name))
			return (void *)(library->l_addr + symbols[i].st_value);
	return NULL;
}

/*
 * The C library's dlsym() or dlvsym(), which cannot be asked for themselves. They are beside
 * dlinfo(). This allocates nothing, since allocators call dlsym() as they start.
 */
static __attribute__((noinline)) void *loader_function(void **cache, const char *name)
{
	void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
	struct link_map *library;
	Dl_info info;

	if (!found && dladdr1((void *)dlinfo, &info, (void **)&library, RTLD_DL_LINKMAP))
		found = defined_in(library, name);
	if (!found)
		abort();
	__atomic_store_n(cache, found, __ATOMIC_RELAXED);
	return found;
}

static dlsym_fn *real_dlsym(void)
{
	static void *cache;

	return loader_function(&cache, "dlsym");
}

static dlvsym_fn *real_dlvsym(void)
{
	static void *cache;

	return loader_function(&cache, "dlvsym");
}

struct library_search {
	unsigned skip;
	char path[PATH_MAX];
};

static int take_nth_library(struct dl_phdr_info *info, FS_UNUSED size_t size, void *data)
{
	struct library_search *search = data;

	if (search->skip--)
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", info->dlpi_name);
	return 1;
}

static bool is_ours(void *function)
{
	Dl_info theirs, ours;

	return dladdr(function, &theirs) && dladdr(hooks, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* RTLD_NEXT misses what a plug-in loaded with RTLD_LOCAL, perhaps under another file name. */
static void *find_in_any_library(const char *name, const char *version)
{
	struct library_search search;
	void *found = NULL;

	for (unsigned i = 1;
	     !found && (search.skip = i, dl_iterate_phdr(take_nth_library, &search)); i++) {
		void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);

		if (!library)
			continue;
		found = real_dlvsym()(library, name, version);
		if (found && is_ours(found))
			found = NULL;
		dlclose(library);
	}
	return found;
}

void *fs_find_symbol(const char *name, const char *version)
{
	int saved_errno = errno;
	void *found = real_dlvsym()(RTLD_NEXT, name, version);
	Dl_info info;

	if (!found)
		found = find_in_any_library(name, version);
	/* The address is kept, so its library must stay. */
	if (found && dladdr(found, &info))
		dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	dlerror();
	errno = saved_errno;
	return found;
}

void *fs_real(enum fs_hook hook)
{
	static void *functions[FS_HOOK_COUNT];
	void *found = __atomic_load_n(&functions[hook], __ATOMIC_RELAXED);

	if (!found) {
		found = fs_find_symbol(hooks[hook].name, hooks[hook].version);
		__atomic_store_n(&functions[hook], found, __ATOMIC_RELAXED);
	}
	return found;
}

static bool may_be_hooked(const void *handle, const char *name)
{
	return handle != RTLD_NEXT && handle != RTLD_DEFAULT &&
	       (!strncmp(name, "ibv_", 4) || !strncmp(name, "rdma_", 5));
}

static void *ours_for(const char *name, void *found)
{
	for (int i = 0; found && i < FS_HOOK_COUNT; i++)
		if (!strcmp(name, hooks[i].name) && found == fs_real(i))
			return hooks[i].ours;
	return found;
}

/* The plain cases must be tail calls: the loader reads RTLD_NEXT from its return address. */
FS_EXPORT void *dlsym(void *handle, const char *name)
{
	if (!may_be_hooked(handle, name))
		return real_dlsym()(handle, name);
	return ours_for(name, real_dlsym()(handle, name));
}

FS_EXPORT void *dlvsym(void *handle, const char *name, const char *version)
{
	if (!may_be_hooked(handle, name))
		return real_dlvsym()(handle, name, version);
	return ours_for(name, real_dlvsym()(handle, name, version));
}
