/* Asks the lldpd that runs on this machine. */
#include "source/ethernet/host/lldpd.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/program.h"
#include "util/run.h"

enum { DEADLINE_S = 2 };

struct answer {
	struct fs_lldpd_ports *ports;
	struct fs_arena *arena;
};

static int read_answer(void *context, struct fs_input *in, struct fs_error *err)
{
	struct answer *answer = context;
	char *text = NULL;
	unsigned line;
	ssize_t size = fs_input_read_all(in, FS_MAX_LLDPD_JSON, &text, err);
	int status = size < 0 ? (int)size
			      : fs_lldpd_parse(answer->ports, answer->arena, text ?: "", size,
					       &line, err);

	free(text);
	return status && status != -ENOMEM
		       ? fs_fail_context(err, status, "the output of lldpcli was not understood")
		       : status;
}

static int show(struct answer *answer, const char *what, struct fs_error *err)
{
	const char *socket = getenv("FABSCOPE_LLDPD_SOCKET"), *argv[9];
	char path[PATH_MAX];
	size_t count = 0;

	/* It lies in sbin, which is not on most users' PATH. */
	argv[count++] = fs_program_find("lldpcli", path) ?: "/usr/sbin/lldpcli";
	if (socket && *socket) {
		argv[count++] = "-u";
		argv[count++] = socket;
	}
	memcpy((void *)(argv + count),
	       (const char *[]){ "-f", "json0", "show", what, "details", NULL }, 6 * sizeof(*argv));
	return fs_run(&(struct fs_run){ argv, "LC_ALL=C", DEADLINE_S }, read_answer, answer, err);
}

/* NULL for a failure that is not a matter of course. */
static const char *advice(int status, const char *complaint)
{
	if (status == -ENOENT)
		return "lldpd is not installed; install and start it to learn which switch port "
		       "each cable leads to";
	if (status == -EACCES || (status == -EIO && strstr(complaint, "Permission denied")))
		return "this user may not ask lldpd; run as root, or join the group that owns "
		       "lldpcli and its socket";
	if (status == -EIO &&
	    (strstr(complaint, "No such file") || strstr(complaint, "Connection refused")))
		return "lldpd does not run; start it, or name its socket in FABSCOPE_LLDPD_SOCKET";
	return NULL;
}

/* The first that has a link, and of which lldpd has said nothing; or NULL. */
static const char *unmentioned(const struct fs_site_host *host, const struct fs_lldpd_ports *ports)
{
	for (uint32_t i = 0; i < host->interface_count; i++) {
		const struct fs_port *interface = &host->interfaces[i];

		if (interface->state == FS_ACTIVE && !fs_lldpd_port(ports, interface->label))
			return interface->label;
	}
	return NULL;
}

void fs_lldpd_ask(struct fs_site *site, struct fs_site_host *host, struct fs_lldpd_ports *ports)
{
	struct answer answer = { ports, &site->arena };
	struct fs_error err;
	int status = show(&answer, "neighbors", &err);

	/* Silence means something only on a port on which lldpd listens. */
	if (!status && unmentioned(host, ports) && show(&answer, "interfaces", &err) == -ENOMEM)
		status = -ENOMEM;
	site->arena.failed |= status == -ENOMEM;
	if (status)
		fs_site_host_gap(site, host, FS_GAP_NOT_OFFERED, FS_TOPIC_NEIGHBOURS,
				 "did not read the neighbours: %s",
				 advice(status, err.text) ?: err.text);
	else if (unmentioned(host, ports))
		fs_site_host_gap(
			site, host, FS_GAP_NOT_OFFERED, FS_TOPIC_NEIGHBOURS,
			"lldpd does not listen on every RoCE port, such as %s; see `lldpcli "
			"show interfaces`",
			unmentioned(host, ports));
	if (ports->malformed_tlvs)
		fs_site_host_gap(site, host, FS_GAP_NOT_OFFERED, FS_TOPIC_NEIGHBOURS,
				 FS_MALFORMED_TLV);
}
