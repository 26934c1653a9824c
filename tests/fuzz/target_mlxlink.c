/* An output of mlxlink beside a fabric, and `link`'s screen of the port that the seeds name. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "link/link.h"
#include "source/loose.h"

static void show(const char *port, char *const *files, size_t count)
{
	struct fs_link_view view = { port, { .config = "/dev/null", .expectation.memory = "off" } };
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_error err;

	if (!fs_link_examine(&view, &(struct fs_source){ 0 }, files, count, &err)) {
		fs_link_json(&out, &view);
		fs_link_text(&out, &view, (struct fs_findings_style){ .all = false });
		fs_link_text(&out, &view, (struct fs_findings_style){ .all = true });
	}
	fs_out_close(&out);
	fs_link_view_free(&view);
}

void fuzz_mlxlink(const uint8_t *data, size_t size)
{
	char path[32], topology[] = "examples/faulty-fabric/ibnetdiscover.txt";
	char *name = strndup((const char *)data, FS_MIN(size, 300));
	int fd = memfd_create("input", 0);

	if (!name || fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	fs_clues_of_file_name(name);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	show(NULL, (char *[]){ path }, 1);
	show("node013", (char *[]){ path, topology }, 2);
	close(fd);
	free(name);
}
