/*
 * Holds a program up just before it sends a chosen MAD, so that a test can change the fabric in the
 * middle of a sweep. Preload it over libibumad, and name a file in HOLD_MAD.
 *
 * Write "CLASS METHOD N" in that file. At the Nth such MAD from then on, the file is renamed with
 * the suffix .held, and the MAD is sent once the test has removed that.
 */
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { AT_CLASS = 1, AT_METHOD = 3, POLL_US = 5000 };

static void hold_if_chosen(const uint8_t *mad, const char *path)
{
	static atomic_uint seen;
	char text[64], held[PATH_MAX];
	FILE *file = fopen(path, "re");

	if (!file)
		return;
	char *at = fgets(text, sizeof(text), file);

	fclose(file);
	if (!at || strtoul(at, &at, 0) != mad[AT_CLASS] || strtoul(at, &at, 0) != mad[AT_METHOD] ||
	    ++seen < strtoul(at, &at, 0))
		return;
	seen = 0;
	snprintf(held, sizeof(held), "%s.held", path);
	if (rename(path, held))
		abort();
	while (!access(held, F_OK))
		usleep(POLL_US);
}

__attribute__((visibility("default"))) int umad_send(int portid, int agentid, void *umad,
						     int length, int timeout_ms, int retries)
{
	__typeof__(umad_send) *next = (__typeof__(next))dlsym(RTLD_NEXT, "umad_send");
	const char *path = getenv("HOLD_MAD");

	if (path)
		hold_if_chosen(umad_get_mad(umad), path);
	return next(portid, agentid, umad, length, timeout_ms, retries);
}
