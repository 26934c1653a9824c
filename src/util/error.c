#include "util/error.h"

#include <stdio.h>
#include <string.h>

int fs_vfail(struct fs_error *err, int code, const char *format, va_list args)
{
	vsnprintf(err->text, sizeof(err->text), format, args);
	return code;
}

int fs_fail(struct fs_error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fs_vfail(err, code, format, args);
	va_end(args);
	return code;
}

static void append_cause(struct fs_error *err, const char *cause)
{
	size_t used = strlen(err->text);

	snprintf(err->text + used, sizeof(err->text) - used, ": %.1000s", cause);
}

int fs_fail_errno(struct fs_error *err, const char *format, ...)
{
	int code = errno ? errno : EIO;
	va_list args;

	if (code == ENOMEM)
		return fs_fail_memory(err);
	va_start(args, format);
	fs_vfail(err, code, format, args);
	va_end(args);
	append_cause(err, strerror(code));
	return -code;
}

int fs_fail_context(struct fs_error *err, int code, const char *format, ...)
{
	struct fs_error cause = *err;
	va_list args;

	/* The place where memory ran out is not to blame for it. */
	if (code == -ENOMEM)
		return fs_fail_memory(err);
	va_start(args, format);
	fs_vfail(err, code, format, args);
	va_end(args);
	append_cause(err, cause.text);
	return code;
}

int fs_fail_unknown(struct fs_error *err, const char *what, const char *word, const char *nearest)
{
	return fs_fail(err, -EINVAL, "there is no %s '%.60s'; the nearest is '%s'", what, word,
		       nearest);
}

int fs_fail_memory(struct fs_error *err)
{
	return fs_fail(err, -ENOMEM, "out of memory");
}
