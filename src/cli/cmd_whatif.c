#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/source.h"
#include "query/whatif_output.h"
#include "util/hostlist.h"
#include "util/scan.h"

static const char help[] =
	"Usage: fabscope whatif [OPTION...] [FILE...]\n"
	"Says what taking out cables or switches would do, and changes nothing.\n"
	"With neither option, it lists the single points of failure.\n\n"
	"  -c, --cable NODE:PORT     take out a cable; also a serial number, or a host\n"
	"                            for all of its cables\n"
	"  -s, --switch NODE         take out a switch, or a whole chassis\n"
	"                            Repeat these, or use ranges: leaf07:[19-22]\n"
	"  -v, --verbose             list everything\n"
	"      --json                print JSON\n";

struct removal {
	const char *text;
	int (*apply)(struct fs_whatif *w, const char *text, struct fs_error *err);
};

struct request {
	struct fs_source source;
	struct removal *removals;
	size_t count;
	bool verbose, json;
};

/* As in "leaf1:Ethernet[0-60]". */
static bool has_range_of_ports(const char *text)
{
	for (const char *at = strchr(text, ':'); at; at = strchr(at + 1, ':')) {
		const char *bracket = at + strcspn(at, "[,");

		if (*bracket == '[' && bracket[strcspn(bracket, "-]")] == '-')
			return true;
	}
	return false;
}

static bool is_of_same_node(const char *one, const char *other)
{
	const char *colon = strrchr(one, ':');

	return colon && !strncmp(one, other, colon + 1 - one);
}

/* Switches skip numbers and leave ports empty, so one cable of each node is enough. */
static int take_out_range(struct fs_whatif *w, const struct fs_hostlist *list, struct fs_error *err)
{
	bool is_found = false;

	for (uint32_t i = 0; i < list->count; i++) {
		int status = fs_whatif_remove_cable(w, list->names[i], err);

		if (status == -ENOMEM)
			return status;
		is_found |= !status;
		if (i + 1 < list->count && is_of_same_node(list->names[i], list->names[i + 1]))
			continue;
		if (!is_found)
			return fs_fail_context(err, status, "no port of the range has a cable");
		is_found = false;
	}
	return 0;
}

/* A name may hold blanks and commas itself, so it is a list only if nothing is called that. */
static int take_out(struct fs_whatif *w, const struct removal *removal, struct fs_error *err)
{
	struct fs_hostlist list = { 0 };
	int status = removal->apply(w, removal->text, err);

	if (!status || !strpbrk(removal->text, "[,"))
		return status;
	status = fs_hostlist_expand(&list, removal->text, err);
	if (!status && !list.count)
		status = fs_fail(err, -EINVAL, "'%s' names nothing", removal->text);
	if (removal->apply == fs_whatif_remove_cable && has_range_of_ports(removal->text))
		status = status ?: take_out_range(w, &list, err);
	else
		for (uint32_t i = 0; !status && i < list.count; i++)
			status = removal->apply(w, list.names[i], err);
	fs_hostlist_free(&list);
	return status;
}

static int print_result(const struct request *request, const struct fs_whatif *w)
{
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_json json = { &out, 2 };
	int status = fs_whatif_severity(w);

	if (request->json) {
		fs_json_object(&json, NULL);
		fs_json_uint(&json, "schema", 1);
		fs_whatif_json(&json, w);
		fs_json_end(&json);
	} else if (fs_whatif_text(&out, w, request->verbose)) {
		status = fs_cli_error("out of memory");
	}
	return fs_cli_finish(&out, status);
}

static int answer(const struct request *request, char **files, size_t count)
{
	struct fs_fabric fabric;
	struct fs_error err;
	struct fs_whatif w;

	if (fs_source_load(&request->source, files, count, &fabric, &err))
		return fs_cli_fail(&err);
	int status = fs_whatif_init(&w, &fabric, &err);

	for (size_t i = 0; !status && i < request->count; i++)
		status = take_out(&w, &request->removals[i], &err);
	if (!status)
		status = fs_whatif_run(&w, &err);
	status = status ? fs_cli_fail(&err) : print_result(request, &w);
	fs_whatif_free(&w);
	fs_fabric_free(&fabric);
	return status;
}

static const struct option options[] = {
	{ "cable", required_argument, NULL, 'c' }, { "switch", required_argument, NULL, 's' },
	{ "verbose", no_argument, NULL, 'v' },	   { "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },	   { 0 },
};
static const struct fs_cli_syntax syntax = { ":c:s:vh", options, &fs_source_options,
					     FS_OPTIONS_FABRIC };

static int parse_and_answer(struct request *request, int argc, char **argv)
{
	for (int option; (option = fs_cli_next(argc, argv, &syntax, NULL)) != -1;) {
		if (option == 'h')
			return fs_source_help(help, &syntax);
		if (option == 'c')
			request->removals[request->count++] =
				(struct removal){ fs_trim(fs_plain_spaces(optarg)),
						  fs_whatif_remove_cable };
		else if (option == 's')
			request->removals[request->count++] =
				(struct removal){ fs_trim(fs_plain_spaces(optarg)),
						  fs_whatif_remove_switch };
		else if (option == 'v')
			request->verbose = true;
		else if (option == 'j')
			request->json = true;
		else if (!fs_source_option(&request->source, option, argv))
			return FS_EXIT_UNKNOWN;
	}
	request->source.skip |= FS_HAS_COUNTERS | FS_HAS_QOS | FS_HAS_MULTICAST_TABLES |
				FS_HAS_MULTICAST_GROUPS | (request->count ? 0 : FS_HAS_ROUTES);
	request->source.subnet.subject = request->count ? request->removals[0].text : NULL;
	return answer(request, argv + optind, argc - optind);
}

static int run(int argc, char **argv)
{
	struct request request = { .source = FS_CLI_SOURCE,
				   .removals = calloc(argc, sizeof(struct removal)) };
	int status = request.removals ? parse_and_answer(&request, argc, argv)
				      : fs_cli_error("out of memory");

	free(request.removals);
	return status;
}

const struct fs_command fs_command_whatif = { "whatif", NULL,
					      "Say what pulling a cable or a switch would do", 72,
					      run };
