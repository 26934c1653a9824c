/*
 * Counts a fabric's links and prints its findings: of the files given, or of the live fabric.
 *	cc check_fabric.c $(pkg-config --cflags --libs fabscope)
 */
#include <ctype.h>
#include <stdio.h>

#include <fabscope/fabscope.h>

/* Devices choose their own names, so no control character may reach the terminal. */
static void print_line(FILE *to, const char *lead, const char *text)
{
	fprintf(to, "%s: ", lead);
	for (; *text; text++)
		fputc(isprint((unsigned char)*text) ? *text : '?', to);
	fputc('\n', to);
}

static unsigned count_links(const struct fabscope_fabric *fabric)
{
	const struct fabscope_node *node;
	unsigned ends = 0;

	for (size_t i = 0; (node = fabscope_fabric_node(fabric, i)); i++) {
		for (unsigned number = 1; number <= fabscope_node_port_count(node); number++) {
			const struct fabscope_port *port = fabscope_node_port(fabric, node, number);

			ends += port && fabscope_port_peer(fabric, port);
		}
	}
	return ends / 2;
}

static void print_findings(const struct fabscope_check *check)
{
	const struct fabscope_finding *finding;

	for (size_t i = 0; (finding = fabscope_check_finding(check, i)); i++)
		print_line(stdout, fabscope_finding_kind(finding),
			   fabscope_finding_summary(finding));
}

int main(int argc, char **argv)
{
	struct fabscope *context = fabscope_new();
	struct fabscope_fabric *fabric = NULL;
	struct fabscope_check *check = NULL;
	const char *const *files = (const char *const *)argv + 1;
	int status = 3;

	if (!context)
		return status;
	int failed = argc > 1 ? fabscope_load(context, files, argc - 1, &fabric)
			      : fabscope_sweep(context, &fabric);

	if (failed || fabscope_check_run(context, fabric, &check)) {
		print_line(stderr, argv[0], fabscope_error(context));
	} else {
		printf("%s, %u links\n", fabscope_fabric_technology(fabric), count_links(fabric));
		print_findings(check);
		status = fabscope_check_status(check);
	}
	fabscope_check_free(check);
	fabscope_fabric_free(fabric);
	fabscope_free(context);
	return status;
}
