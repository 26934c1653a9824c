/* Saved ibstat, ibstatus and ibv_devinfo; and what the snapshots' target does with a site. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/output.h"
#include "fuzz.h"
#include "fuzz_site.h"
#include "snapshot/anonymize.h"
#include "snapshot/snapshot.h"
#include "source/load.h"

static int load(struct fs_site *site, const void *data, size_t size, struct fs_error *err)
{
	int fd = memfd_create("input", 0);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	int status = fs_load_unfinished(site, (const char *[]){ path }, 1, err);

	close(fd);
	return status ?: fs_site_assemble(site, err);
}

static void save_and_judge(const struct fs_site *site)
{
	struct fs_out file = fs_out_open(FS_OUT_MEMORY);
	struct fs_verdict verdict = { 0 };
	struct fs_settings settings;
	struct fs_site again;
	struct fs_error err;

	if (fs_snapshot_encode_site(site, &file, &err) ||
	    load(&again, file.data, file.used, &err)) {
		fprintf(stderr, "%s\n", err.text);
		abort();
	}
	fs_settings_init(&settings);
	if (!fs_site_settle(&again, &err) &&
	    !fs_judge(&verdict, &again, &(struct fs_question){ .settings = &settings }, &err))
		fs_findings_text(&file, &verdict.findings, (struct fs_findings_style){ 0 });
	fs_verdict_free(&verdict);
	fs_site_free(&again);
	fs_out_close(&file);
}

void fuzz_site(const void *data, size_t size)
{
	struct fs_site site;
	struct fs_error err;

	if (!load(&site, data, size, &err) && (site.subnet_count || site.host_count)) {
		save_and_judge(&site);
		if (!fs_site_anonymize(&site, 0, &err))
			save_and_judge(&site);
	}
	fs_site_free(&site);
}

void fuzz_listings(const uint8_t *data, size_t size)
{
	fuzz_site(data, size);
}
