#include "emit/save.h"

#include <string.h>

#include "util/atomic_file.h"

int fs_out_save(const char *path, fs_out_writer *write_all, void *context, struct fs_error *err)
{
	struct fs_atomic_file file;
	int status = fs_atomic_file_open(&file, path, err);

	if (status)
		return status;
	struct fs_out out = fs_out_open(file.fd);

	status = write_all(&out, context, err);
	int written = fs_out_close(&out);

	if (!status && !written)
		return fs_atomic_file_commit(&file, err);
	fs_atomic_file_abort(&file);
	if (!status && written == -ENOMEM)
		return fs_fail_memory(err);
	return status
		       ?: fs_fail(err, written, "cannot write %s: %s",
				  strcmp(path, "-") != 0 ? path : "the output", strerror(-written));
}
