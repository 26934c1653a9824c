/* Becomes the program, with the tracer preloaded: so its pid, signals and status stay its own. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "config.h"
#include "conns/settings.h"
#include "source/overwrite.h"
#include "util/program.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; /* as a shell has them */

static const char help[] =
	"Usage: fabscope trace [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
	"Runs an unmodified verbs, rdma_cm or DAPL program, and explains its RDMA errors.\n\n"
	"  -m, --mask MASK    what to show: names joined by commas, or a DAPL_DBG_TYPE\n"
	"  -o, --output FILE  write to FILE, not stderr; %p is the pid and %h the host\n"
	"      --json         write one JSON object a line\n"
	"      --library      print the path of the library for LD_PRELOAD, and stop\n\n"
	"The default mask is errors,summary. Its names:\n"
	"  errors warnings summary counters conns   problems, and what is printed at exit\n"
	"  cm established qp srq memory async       set-up calls and events\n"
	"  requests completions                     every work request and completion\n"
	"  payload rpcrdma                          the data, in hex or as RPC-over-RDMA\n"
	"  default all none                         all leaves out the data\n";

/* Beside the program in a build folder, or where it is installed relative to the program. */
static bool find_library(char path[PATH_MAX])
{
	static const char *const folders[] = { ".", FS_TRACE_LIBRARY_FOLDER };
	char self[PATH_MAX], guess[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", self)) {
		fs_cli_error("/proc/self/exe: %s", strerror(errno));
		return false;
	}
	*strrchr(self, '/') = '\0';
	for (size_t i = 0; i < FS_COUNT(folders); i++) {
		snprintf(guess, sizeof(guess), "%s/%s/" FS_TRACE_LIBRARY, self, folders[i]);
		if (realpath(guess, path))
			return true;
	}
	fs_cli_error("the tracer is missing: %s", guess);
	return false;
}

/* The tracer is never loaded into these programs, so it cannot say so itself. */
static void warn_if_untraceable(const char *program)
{
	const char *why = fs_program_ignores_preload(program);

	if (why)
		fs_cli_error("nothing can be traced in %s: %s", program, why);
}

static int set_variable(const char *name, const char *value)
{
	return setenv(name, value, true) ? fs_cli_error("out of memory") : 0;
}

/* Creates the file now, to fail early, and passes on a name that survives a chdir(). */
static int set_output(const char *pattern, char *const *command)
{
	struct fs_out absolute = fs_out_open(FS_OUT_MEMORY);
	char path[PATH_MAX], folder[PATH_MAX];
	struct fs_error err;
	int status = 0;

	if (pattern[0] != '/' && getcwd(folder, sizeof(folder))) {
		for (const char *at = folder; *at; at++)
			fs_out_repeat(&absolute, *at, *at == '%' ? 2 : 1);
		fs_out_char(&absolute, '/');
	}
	fs_out_str(&absolute, pattern);
	if (absolute.error)
		status = fs_cli_error("out of memory");
	else if (!fs_output_path(path, sizeof(path), fs_out_string(&absolute)))
		status = fs_cli_error("--output %s: too long, or a %% that is not %%p, %%h or %%%%",
				      pattern);
	else if (fs_output_spare_command(path, command, &err))
		status = fs_cli_fail(&err);
	else if (open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) < 0)
		status = fs_cli_error("%s: %s", path, strerror(errno));
	else /* The descriptor stays open until exec, or the reader of a FIFO would see its end. */
		status = set_variable(FS_ENV_OUTPUT, fs_out_string(&absolute));
	fs_out_close(&absolute);
	return status;
}

static int preload(const char *library)
{
	const char *others = getenv("LD_PRELOAD");
	char *list, pid[16];
	int status;

	if (strpbrk(library, ": "))
		return fs_cli_error("LD_PRELOAD cannot hold a path with a blank or a colon: %s",
				    library);
	/* Last, since a sanitizer's library insists on being first. */
	if (asprintf(&list, "%s%s%s", others ? others : "", others ? ":" : "", library) < 0)
		return fs_cli_error("out of memory");
	status = set_variable("LD_PRELOAD", list);
	free(list);
	snprintf(pid, sizeof(pid), "%d", getpid());
	return status ?: set_variable(FS_ENV_ROOT, pid);
}

static int print_library(void)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	char library[PATH_MAX];

	if (!find_library(library))
		return FS_EXIT_UNKNOWN;
	fs_out_printf(&out, "%s\n", library);
	return fs_cli_finish(&out, 0);
}

static int run(int argc, char **argv)
{
	enum { JSON = 256, LIBRARY };
	static const struct option options[] = {
		{ "mask", required_argument, NULL, 'm' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, JSON },
		{ "library", no_argument, NULL, LIBRARY },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *output = NULL, *mask, *bad;
	char library[PATH_MAX];
	uint32_t bits;
	int failure, status = 0;

	for (int option; (option = fs_cli_option(argc, argv, "+:m:o:h", options, NULL)) != -1;) {
		if (option == 'h')
			return fs_cli_help(help);
		if (option == LIBRARY)
			return print_library();
		if (option == 'm')
			status = set_variable(FS_ENV_MASK, optarg);
		else if (option == 'o')
			output = optarg;
		else if (option == JSON)
			status = set_variable(FS_ENV_JSON, "1");
		else
			status = fs_cli_bad_option(option, argv);
		if (status)
			return status;
	}
	mask = getenv(FS_ENV_MASK);
	bad = mask && *mask ? fs_mask_parse(mask, &bits) : NULL;
	if (bad)
		return fs_cli_error("mask: '%.*s' is neither a name nor a 32-bit number; "
				    "`fabscope trace --help` lists the names",
				    (int)strcspn(bad, ",|+ "), bad);
	if (optind == argc)
		return fs_cli_error("trace needs a program to run");
	if (!find_library(library) || preload(library) ||
	    (output && set_output(output, argv + optind)))
		return FS_EXIT_UNKNOWN;
	warn_if_untraceable(argv[optind]);
	execvp(argv[optind], argv + optind);
	failure = errno;
	fs_cli_error("%s: %s", argv[optind], strerror(failure));
	return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct fs_command fs_command_trace = { "trace", NULL,
					     "Run an RDMA program and explain its errors", 91,
					     run };
