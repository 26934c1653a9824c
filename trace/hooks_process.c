/* The start of a process, and each way in which it can end with a closing report. */
#include <alloca.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "objects.h"
#include "report.h"
#include "state_file.h"

static struct {
	__typeof__(execve) *execve, *execvpe;
	__typeof__(fexecve) *fexecve;
	void (*exit)(int);
} real;

/* Ahead of time, since a child of vfork() and a signal handler must not call dlsym(). */
static void find_real_functions(void)
{
	if (real.exit)
		return;
	real.execve = dlsym(RTLD_NEXT, "execve");
	real.execvpe = dlsym(RTLD_NEXT, "execvpe");
	real.fexecve = dlsym(RTLD_NEXT, "fexecve");
	real.exit = dlsym(RTLD_NEXT, "_exit");
}

static __attribute__((constructor)) void start(void)
{
	int saved_errno = errno;

	find_real_functions();
	errno = saved_errno;

	FS_LOCKED;
	fs_state_file_watch_forks();
}

static void report_once(pid_t *reported_by)
{
	if (!fs_state_file_is_ours())
		return;

	FS_LOCKED;
	if (*reported_by != getpid()) {
		*reported_by = getpid();
		fs_report_closing();
	}
}

static __attribute__((destructor)) void finish(void)
{
	static pid_t reported_by;

	report_once(&reported_by);
}

FS_EXPORT void _exit(int status)
{
	find_real_functions();
	finish();
	real.exit(status);
	__builtin_unreachable();
}

FS_EXPORT void _Exit(int status)
{
	_exit(status);
}

/* Once, since a program may try several paths. The new image is traced afresh. */
static void before_exec(void)
{
	static pid_t reported_by;

	find_real_functions();
	if (fs_state)
		report_once(&reported_by);
}

FS_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	before_exec();
	return real.execve(path, argv, envp);
}

FS_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	before_exec();
	return real.execvpe(file, argv, envp);
}

FS_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	before_exec();
	return real.fexecve(fd, argv, envp);
}

/* The C library's own versions of these would not come through the three above. */
FS_EXPORT int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

FS_EXPORT int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *file, const char *first, va_list args,
		     bool has_environment)
{
	size_t count = 1;
	va_list again;
	char **argv;

	va_copy(again, args);
	for (const char *word = first; word; word = va_arg(again, char *))
		count++;
	va_end(again);
	argv = alloca(count * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(args, char *);
	return exec(file, argv, has_environment ? va_arg(args, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, file, exec, has_environment)             \
	FS_EXPORT int name(const char *(file), const char *arg, ...)    \
	{                                                               \
		va_list args;                                           \
		int rc;                                                 \
                                                                        \
		va_start(args, arg);                                    \
		rc = exec_list(exec, file, arg, args, has_environment); \
		va_end(args);                                           \
		return rc;                                              \
	}

DEFINE_EXEC_LIST(execl, path, execve, false)
DEFINE_EXEC_LIST(execle, path, execve, true)
DEFINE_EXEC_LIST(execlp, file, execvpe, false)
