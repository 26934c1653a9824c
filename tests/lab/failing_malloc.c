/*
 * A preload that makes memory run out. Allocations are counted from the start of main().
 *
 *   FAIL_AT=N    the Nth allocation fails
 *   FAIL_FROM=N  the Nth and all later ones fail
 *   FAIL_LOG=F   the count of allocations is written to F at exit
 *   FAIL_SERVE=1 runs main() once for each line on stdin, a socket, such as "FAIL_AT=7"
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC visibility push(default)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's names */
typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);
start_function __libc_start_main;
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static main_function *real_main;
static atomic_long allocations;
static long first_failure, last_failure;
static atomic_bool counting;

static bool must_fail(void)
{
	if (!counting)
		return false;
	long number = ++allocations;

	if (number < first_failure || number > last_failure)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return must_fail() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return must_fail() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return must_fail() ? NULL : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return must_fail() ? NULL : __libc_memalign(alignment, size);
}

/* A program that mishandles a failure may loop, and must not take the machine with it. */
static void limit_damage(void)
{
	enum { SECONDS = 10, MEMORY = 1 << 30, FILE_SIZE = 16 << 20 };

	alarm(SECONDS);
	setrlimit(RLIMIT_AS, &(struct rlimit){ MEMORY, MEMORY });
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ FILE_SIZE, FILE_SIZE });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

/*
 * Loading the libraries takes longer than a short command, so each run is a fork. Returns in the
 * child, with the line in its environment; the parent answers with the child's wait status.
 */
static void serve(void)
{
	static char line[4096];

	while (scanf(" %4095[^\n]", line) == 1) {
		pid_t child = fork();
		int status;

		if (!child) {
			putenv(line);
			return;
		}
		if (child < 0 || waitpid(child, &status, 0) < 0)
			break;
		dprintf(STDIN_FILENO, "%d\n", status);
	}
	_exit(0);
}

static int counted_main(int argc, char **argv, char **environment)
{
	if (getenv("FAIL_SERVE"))
		serve();
	const char *at = getenv("FAIL_AT"), *from = getenv("FAIL_FROM"), *log = getenv("FAIL_LOG");

	first_failure = strtol(at ?: from ?: "0", NULL, 10);
	last_failure = from ? __LONG_MAX__ : first_failure;
	limit_damage();
	counting = true;
	int status = real_main(argc, argv, environment);

	counting = false;
	if (log)
		dprintf(open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "%ld\n",
			(long)allocations);
	return status;
}

/* What libraries allocate while they are loaded is beyond the program's reach. */
int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini,
		      void *loader_fini, void *stack_end)
{
	start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");

	real_main = main;
	return start(counted_main, argc, argv, init, fini, loader_fini, stack_end);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
