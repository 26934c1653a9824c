/* Hosts' snapshots, through the merging and all rules. Whatever is accepted must read back. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/judge.h"
#include "finding/output.h"
#include "fuzz.h"
#include "snapshot/host_lines.h"
#include "source/load.h"

static int load(struct fs_site *site, const void *data, size_t size, struct fs_error *err)
{
	int fd = memfd_create("input", 0);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	int status = fs_load_site(site, (const char *[]){ path }, 1, err);

	close(fd);
	return status;
}

static void judge(const struct fs_site *site)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_verdict verdict = { 0 };
	struct fs_settings settings;
	struct fs_error err;

	fs_settings_init(&settings);
	if (!fs_judge(&verdict, site, &(struct fs_question){ .settings = &settings }, &err))
		fs_findings_text(&out, &verdict.findings,
				 (struct fs_findings_style){ .all = true });
	fs_verdict_free(&verdict);
	fs_out_close(&out);
}

static void write_and_read_back(const struct fs_site_host *host)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_site again;
	struct fs_error err;

	fs_host_lines_write(&out, host);
	if (load(&again, out.data, out.used, &err) || again.host_count != 1) {
		fprintf(stderr, "%s\n%s", err.text, fs_out_string(&out));
		abort();
	}
	fs_site_free(&again);
	fs_out_close(&out);
}

void fuzz_hosts(const uint8_t *data, size_t size)
{
	struct fs_site site;
	struct fs_error err;

	if (load(&site, data, size, &err))
		return;
	judge(&site);
	if (site.host_count)
		write_and_read_back(site.hosts);
	fs_site_free(&site);
}
