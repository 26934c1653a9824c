/* Preloaded into a command, it prints the options that the command takes, and ends it. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int getopt_long(int argc, char *const *argv, const char *letters, const struct option *options,
		int *index) /* NOLINT(readability-non-const-parameter): libc's signature */
{
	(void)argc, (void)argv, (void)index;
	for (; *letters; letters++)
		if (*letters != ':' && *letters != '+')
			printf("-%c%s\n", *letters, letters[1] == ':' ? " VALUE" : "");
	for (; options->name; options++)
		printf("--%s%s\n", options->name, options->has_arg ? " VALUE" : "");
	exit(0);
}
