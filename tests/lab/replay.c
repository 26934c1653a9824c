/*
 * A bare client, the floor for benchmarks: sends the MADs that the hardware model recorded
 * (record=FILE), WINDOW at a time, and looks at no reply. Run it only in the lab.
 */
#include <infiniband/umad.h>
#include <stdio.h>

#include "wire/ib_mad.h"

int main(int argc, char **argv)
{
	_Alignas(8) uint8_t out[sizeof(ib_user_mad_t) + FS_MAD_SIZE], in[sizeof(out)];
	int agents[UINT8_MAX + 1] = { 0 }; /* each plus 1 */
	long in_flight = 0, window = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (window < 1 || !getenv("SIM_HOST")) {
		fprintf(stderr, "usage: lab exec replay FILE WINDOW\n");
		return 2;
	}
	FILE *file = fopen(argv[1], "rb");
	int fd = umad_open_port(NULL, 0);
	bool good = file && fd >= 0;

	while (good) {
		int size = FS_MAD_SIZE;

		if (in_flight < window && fread(out, sizeof(out), 1, file)) {
			const uint8_t *mad = umad_get_mad(out);

			if (!agents[mad[1]])
				agents[mad[1]] = umad_register(fd, mad[1], mad[2], 0, NULL) + 1;
			good = umad_send(fd, agents[mad[1]] - 1, out, size, 1000, 0) >= 0;
			in_flight++;
		} else if (in_flight--) {
			good = umad_recv(fd, in, &size, 10000) >= 0;
		} else {
			break;
		}
	}
	if (!good)
		perror("replay");
	if (file)
		fclose(file);
	return !good;
}
