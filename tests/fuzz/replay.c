/* Runs a target on the files given, in builds without libFuzzer. */
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
	static uint8_t data[1 << 20];

	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");

		if (!file)
			return 1;
		size_t size = fread(data, 1, sizeof(data), file);

		fclose(file);
		puts(argv[i]);
		fflush(stdout);
		LLVMFuzzerTestOneInput(data, size);
	}
	return 0;
}
