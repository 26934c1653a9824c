#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "repair/repair.h"
#include "util/array.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope repair list [--all] [-v]\n"
	"       fabscope repair isolate|restore|verify|close LINK [OPTION...]\n"
	"Takes a link out of service, puts it back, tests it, and keeps the record. LINK\n"
	"is NODE:PORT, or a repair's number. Exit: 0 done or passed, 1 --yes is needed,\n"
	"2 refused or failed, 3 error.\n\n"
	"      --yes                 really disable or enable the switch's port\n"
	"      --allow LIST, --force go on despite hosts, manager, way-back, unsure or\n"
	"                            unrecorded; despite all of these\n"
	"  -m, --note TEXT           for the record, such as a ticket number\n"
	"      --wait TIME           restore: for the link to be Active (90s)\n"
	"      --for TIME            verify: how long to watch (5m)\n"
	"      --plan FILE, -c FILE  verify: the cabling plan; the settings\n"
	"      --state-dir DIR, --instance NAME   where the record is (perfmgr's)\n"
	"      --json                print JSON\n";

enum { DEFAULT_WAIT_MS = 90 * 1000, DEFAULT_WATCH_MS = 5 * 60 * 1000 };

enum {
	OPTION_YES = 0x100,
	OPTION_ALLOW,
	OPTION_FORCE,
	OPTION_WAIT,
	OPTION_FOR,
	OPTION_PLAN,
	OPTION_PLAN_COLUMNS,
	OPTION_STATE_DIR,
	OPTION_INSTANCE,
	OPTION_JSON,
	OPTION_ALL,
};

static const struct option options[] = {
	{ "yes", no_argument, NULL, OPTION_YES },
	{ "allow", required_argument, NULL, OPTION_ALLOW },
	{ "force", no_argument, NULL, OPTION_FORCE },
	{ "note", required_argument, NULL, 'm' },
	{ "wait", required_argument, NULL, OPTION_WAIT },
	{ "for", required_argument, NULL, OPTION_FOR },
	{ "plan", required_argument, NULL, OPTION_PLAN },
	{ "plan-columns", required_argument, NULL, OPTION_PLAN_COLUMNS },
	{ "config", required_argument, NULL, 'c' },
	{ "state-dir", required_argument, NULL, OPTION_STATE_DIR },
	{ "instance", required_argument, NULL, OPTION_INSTANCE },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "all", no_argument, NULL, OPTION_ALL },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};
static const struct fs_cli_syntax syntax = { ":m:c:vh", options, &fs_source_options,
					     FS_OPTIONS_NAMES | FS_OPTIONS_CONNECTION };

static const struct step {
	const char *name;
	int (*run)(struct fs_repair_job *job, struct fs_error *err); /* NULL for the list */
} steps[] = {
	{ "list" },
	{ "isolate", fs_repair_isolate },
	{ "restore", fs_repair_restore },
	{ "verify", fs_repair_verify },
	{ "close", fs_repair_close },
};

struct request {
	struct fs_source source;
	struct fs_repair_job job;
	struct fs_repair_listing listing;
	struct fs_daemon_files files;
	const char *instance;
	bool help, has_wait, has_verify_options;
};

static bool take_risks(unsigned *allowed, char *list)
{
	struct fs_error err;

	for (char *word; (word = strsep(&list, ","));) {
		enum fs_risk risk = 0;

		word = fs_trim(word);
		while (risk < FS_RISKS && strcasecmp(word, fs_risk_names[risk]) != 0)
			risk++;
		if (risk == FS_RISKS)
			return fs_cli_passed(
				fs_fail_unknown(&err, "risk", word,
						fs_nearest_word(word, fs_risk_names, FS_RISKS,
								sizeof(*fs_risk_names))),
				&err);
		*allowed |= FS_BIT(risk);
	}
	return true;
}

static bool take_verify_option(struct request *r, int option)
{
	struct fs_expectation *e = &r->job.expectation;

	r->has_verify_options = true;
	if (option == OPTION_FOR)
		return fs_cli_duration("--for", optarg, FS_SECOND, FS_MILLISECOND,
				       &r->job.watch_ms);
	if (option == 'c')
		r->job.config = optarg;
	else if (option == OPTION_PLAN_COLUMNS)
		e->plan_columns = fs_plain_spaces(optarg);
	else if (FS_APPEND(e->plans, e->plan_count))
		e->plans[e->plan_count - 1] = optarg;
	else
		return fs_cli_refuse("out of memory");
	return true;
}

/* getopt takes any start of a name, but these two are too grave for a slip of the finger. */
static bool is_spelt_out(const char *given, const char *name)
{
	return !strcmp(given, name) || fs_cli_refuse("write %s in full", name);
}

static bool take_option(struct request *r, int option, char **argv)
{
	switch (option) {
	case OPTION_YES:
		return r->job.is_confirmed = is_spelt_out(argv[optind - 1], "--yes");
	case OPTION_FORCE:
		r->job.allowed = FS_BIT(FS_RISKS) - 1;
		return is_spelt_out(argv[optind - 1], "--force");
	case OPTION_ALLOW:
		return take_risks(&r->job.allowed, optarg);
	case 'm':
		r->job.note = fs_trim(optarg);
		return strlen(r->job.note) <= FS_MAX_REPAIR_NOTE ||
		       fs_cli_refuse("a note has at most %d bytes", FS_MAX_REPAIR_NOTE);
	case OPTION_WAIT:
		r->has_wait = true;
		return fs_cli_duration("--wait", optarg, FS_SECOND, 0, &r->job.wait_ms);
	case OPTION_FOR:
	case OPTION_PLAN:
	case OPTION_PLAN_COLUMNS:
	case 'c':
		return take_verify_option(r, option);
	case OPTION_STATE_DIR:
		r->job.state_dir = optarg;
		return true;
	case OPTION_INSTANCE:
		r->instance = optarg;
		return true;
	case OPTION_JSON:
		return r->listing.as_json = true;
	case OPTION_ALL:
		return r->listing.closed_too = true;
	case 'v':
		return r->listing.with_steps = true;
	case 'h':
		return r->help = true;
	default:
		return fs_source_option(&r->source, option, argv);
	}
}

/* NULL, having said why, if the words or the options do not fit one step. */
static const struct step *find_step(const struct request *r, char **words, int count)
{
	const struct step *step = steps;
	struct fs_error err;

	while (count && step < steps + FS_COUNT(steps) && strcmp(step->name, words[0]) != 0)
		step++;
	if (step == steps + FS_COUNT(steps)) {
		fs_fail_unknown(
			&err, "step of a repair", words[0],
			fs_nearest_word(words[0], &steps[0].name, FS_COUNT(steps), sizeof(*steps)));
		fs_cli_fail(&err);
	} else if (step->run ? count != 2 : count > 1) {
		fs_cli_error("repair %s takes %s", step->name,
			     step->run ? "one link of a live InfiniBand or Omni-Path fabric: "
					 "NODE:PORT, or a repair's number"
				       : "no link");
	} else if (r->has_verify_options && step->run != fs_repair_verify) {
		fs_cli_error("--for, --plan and --config are for repair verify");
	} else if (r->has_wait && step->run != fs_repair_restore) {
		fs_cli_error("--wait is for repair restore");
	} else if (r->listing.closed_too && step->run) {
		fs_cli_error("--all is for repair list");
	} else {
		return step;
	}
	return NULL;
}

/* No open repairs in a mistyped directory would pass for good news, or for a stranger's port. */
static bool lacks_named_store(const struct request *r, const struct step *step)
{
	bool may_begin =
		step->run == fs_repair_isolate || step->run == fs_repair_verify ||
		(step->run == fs_repair_restore && r->job.allowed & FS_BIT(FS_RISK_UNRECORDED));

	return !may_begin && r->job.state_dir != r->files.state_dir &&
	       !fs_may_hold_store(r->job.state_dir);
}

static int list(struct request *r)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_error err;

	if (fs_repairs_load(&r->job.repairs, r->job.state_dir, 0, &err))
		return fs_cli_fail(&err);
	return fs_cli_finish(&out, fs_repairs_write(&out, &r->job.repairs, r->listing)
					   ? fs_cli_error("out of memory")
					   : 0);
}

static const char *user_name(void)
{
	const char *name = getenv("SUDO_USER");

	if (name && *name)
		return name;
	const struct passwd *user = getpwuid(getuid());

	return user ? user->pw_name : "an unknown user";
}

static int take_step(struct request *r, const struct step *step, char *link)
{
	static const int statuses[] = { [FS_OUTCOME_DRY_RUN] = FS_WARNING,
					[FS_OUTCOME_REFUSED] = FS_CRITICAL,
					[FS_OUTCOME_NO_LINK] = FS_CRITICAL,
					[FS_OUTCOME_FAILED] = FS_CRITICAL };
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_repair_job *job = &r->job;
	struct fs_error err;

	job->link = fs_trim(fs_plain_spaces(link));
	job->user = user_name();
	if (step->run == fs_repair_verify && !job->watch_ms)
		job->watch_ms = DEFAULT_WATCH_MS;
	if (step->run(job, &err))
		return fs_cli_fail(&err);
	fs_cli_progress(NULL);
	return fs_cli_finish(&out, fs_repair_job_write(&out, job, step->name, r->listing.as_json)
					   ? fs_cli_error("out of memory")
					   : statuses[job->outcome]);
}

static int parse_and_serve(struct request *r, int argc, char **argv)
{
	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (!take_option(r, option, argv))
			return FS_EXIT_UNKNOWN;
		if (r->help)
			return fs_source_help(help, &syntax);
	}
	const struct step *step = find_step(r, argv + optind, argc - optind);

	if (!step ||
	    !(r->job.state_dir = fs_cli_state_dir(&r->files, r->job.state_dir, r->instance)))
		return FS_EXIT_UNKNOWN;
	if (lacks_named_store(r, step))
		return fs_cli_error("%s holds no history", r->job.state_dir);
	return step->run ? take_step(r, step, argv[optind + 1]) : list(r);
}

static int run(int argc, char **argv)
{
	struct request r = { .source = FS_CLI_SOURCE };

	r.job = (struct fs_repair_job){ .source = &r.source,
					.note = "",
					.wait_ms = DEFAULT_WAIT_MS };
	int status = parse_and_serve(&r, argc, argv);

	fs_repair_job_free(&r.job);
	return status;
}

static const char *step_name(size_t index)
{
	return index < FS_COUNT(steps) ? steps[index].name : NULL;
}

const struct fs_command fs_command_repair = {
	"repair", NULL, "Isolate, restore and verify a link, and keep the record",
	74,	  run,	step_name
};
