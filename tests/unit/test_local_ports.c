/* The choice of a local port on a host with planes, as umad_get_smi_gsi_pairs(3) describes it. */
#include <infiniband/umad.h>
#include <stdio.h>

#include "mad/adapter.h"
#include "model/fabric.h"
#include "unit.h"
#include "wire/ib_mad.h"

enum { PLANES = 4, DEVICES = 3 };

/* mlx5_0 has the planes of smi0, and mlx5_1 is an ordinary adapter. */
static const char *const names[DEVICES] = { "smi0", "mlx5_1", "mlx5_0" };
static const char *states; /* a digit for each of mlx5_0, mlx5_1 and the planes */

int umad_init(void)
{
	return 0;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	static struct umad_device_node nodes[DEVICES];

	for (int i = 0; i < DEVICES; i++)
		nodes[i] = (struct umad_device_node){ i + 1 < DEVICES ? &nodes[i + 1] : NULL,
						      names[i] };
	return nodes;
}

void umad_free_ca_device_list(FS_UNUSED struct umad_device_node *head)
{
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	static umad_port_t ports[PLANES];
	bool is_smi = !strcmp(ca_name, "smi0"), is_ordinary = !strcmp(ca_name, "mlx5_1");
	const char *state = states + (is_smi ? 2 : is_ordinary);

	*ca = (umad_ca_t){ .numports = is_smi ? PLANES : 1 };
	snprintf(ca->ca_name, sizeof(ca->ca_name), "%s", ca_name);
	for (int i = 0; i < ca->numports; i++) {
		ports[i] = (umad_port_t){
			.portnum = i + 1,
			.state = state[i] - '0',
			.port_guid = htobe64(1 + is_ordinary),
			.capmask = htobe32(is_smi || is_ordinary ? 0 : FS_PORT_CAP_SM_DISABLED)
		};
		ca->ports[i + 1] = &ports[i];
	}
	return 0;
}

int umad_release_ca(FS_UNUSED umad_ca_t *ca)
{
	return 0;
}

static void smps_take_a_plane_and_the_rest_the_port(FS_UNUSED void **state)
{
	static const struct {
		const char *why, *states, *ca;
		unsigned num;
		const char *want;
	} cases[] = {
		{ "the first adapter", "444444", NULL, 0, "smi0/1 mlx5_0/1" },
		{ "by either name", "444444", "smi0", 0, "smi0/1 mlx5_0/1" },
		{ "a plane that is asked for", "444444", "smi0", 3, "smi0/3 mlx5_0/1" },
		{ "an ordinary adapter", "444444", "mlx5_1", 0, "mlx5_1/1 mlx5_1/1" },
		{ "the first Active plane", "441244", "mlx5_0", 0, "smi0/3 mlx5_0/1" },
		{ "no manager yet", "211222", NULL, 0, "smi0/2 mlx5_0/1" },
		{ "down as a whole, but not blind", "111444", NULL, 0, "smi0/2 mlx5_0/1" },
		{ "a whole port is better", "141444", NULL, 0, "mlx5_1/1 mlx5_1/1" },
		{ "no plane is left", "141111", "mlx5_0", 0, NULL },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		struct fs_local_port smi, gsi;
		struct fs_error err;
		char got[64] = "";

		states = cases[i].states;
		if (!fs_local_port_choose(cases[i].ca, cases[i].num, &smi, &gsi, &err))
			snprintf(got, sizeof(got), "%s/%u %s/%u", smi.ca, smi.num, gsi.ca, gsi.num);
		if (strcmp(got, cases[i].want ?: "") != 0)
			fail_msg("%s: %s", cases[i].why, got);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(smps_take_a_plane_and_the_rest_the_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
