#include "export/slurm_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

bool fs_slurm_is_name_byte(char c)
{
	return isalnum((uint8_t)c) || c == '-' || c == '_' || c == '.';
}

const char *fs_slurm_name_fault(const char *name)
{
	size_t length = 0;

	while (fs_slurm_is_name_byte(name[length]))
		length++;
	if (!length || name[length] || *name == '-')
		return "a host list cannot hold that name";
	return fs_host_name_fault((struct fs_span){ name, length });
}

static void leave_out(struct fs_left_out *left_out, struct fs_span name, const char *why)
{
	if (left_out->count < FS_COUNT(left_out->first)) {
		snprintf(left_out->first[left_out->count].name, sizeof(left_out->first->name),
			 "%.*s", name.length, name.text);
		left_out->first[left_out->count].why = why;
	}
	left_out->count++;
}

bool fs_slurm_takes_name(const char *name, struct fs_left_out *left_out)
{
	const char *why = fs_slurm_name_fault(name);

	if (why)
		leave_out(left_out, (struct fs_span){ name, strlen(name) }, why);
	return !why;
}

/*
 * A host has one mlx5_0. Two cards that are both "node1 mlx5_0" are in two hosts, which have their
 * name from one image. The planes and functions of one card share its system image GUID.
 */
static bool is_several_hosts(const struct fs_fabric *f, const struct fs_host *host)
{
	for (uint32_t i = 1; i < host->adapter_count; i++) {
		const struct fs_node *a = &f->nodes[host->adapters[i - 1]];
		const struct fs_node *b = &f->nodes[host->adapters[i]];
		struct fs_span one = fs_node_device(a), two = fs_node_device(b);

		if (a->system_guid != b->system_guid && one.length == two.length &&
		    !strncmp(one.text, two.text, one.length) &&
		    fs_is_device_name(one.text, one.length))
			return true;
	}
	return false;
}

bool fs_slurm_takes_host(const struct fs_fabric *f, const struct fs_host *host,
			 struct fs_left_out *left_out)
{
	if (host->named && is_several_hosts(f, host)) {
		leave_out(left_out, (struct fs_span){ host->name, strlen(host->name) },
			  "several hosts have that name");
		return false;
	}
	if (host->named)
		return fs_slurm_takes_name(host->name, left_out);
	struct fs_span name = fs_node_host(&f->nodes[host->adapters[0]]);

	name.length = fs_host_short_length(name);
	if (name.length)
		leave_out(left_out, name, fs_host_name_fault(name));
	else
		left_out->nameless++;
	return false;
}
