/*
 * The MAD engine over a stand-in for libibumad's device calls, for what the simulator cannot show:
 * split adapters, long RMPP replies, GID redirects, and exactly how much is in flight.
 */
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mad/engine.h"
#include "unit.h"
#include "util/clock.h"

enum { DEVICES = 2, QUEUE = 1024, LIDS = 256, DEAD_LID = 200, GID_LID = 77, MOVED_LID = 78 };
enum { RMPP_SIZE = 300000, PORT_GUID = 0x1234 };

struct reply {
	unsigned lid;
	uint8_t mad[FS_MAD_SIZE];
	int size;
};

static struct stand_in {
	bool split;
	unsigned drop_every, busy_first;
	int pipes[DEVICES][2]; /* a byte for each reply, so that poll() works */
	struct reply queue[DEVICES][QUEUE];
	unsigned head[DEVICES], tail[DEVICES], sent[DEVICES];
	unsigned in_flight, most_in_flight, at_lid[LIDS], most_at_a_lid;
	ib_mad_addr_t last_address;
	int last_size, last_timeout_ms, last_retries;
	atomic_bool cancel;
} fake;

static const char *const names[DEVICES] = { "mlx5_0", "smi0" };

int umad_init(void)
{
	return 0;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	static struct umad_device_node nodes[DEVICES];

	nodes[0] = (struct umad_device_node){ fake.split ? &nodes[1] : NULL, names[0] };
	nodes[1] = (struct umad_device_node){ NULL, names[1] };
	return nodes;
}

void umad_free_ca_device_list(FS_UNUSED struct umad_device_node *head)
{
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	static uint16_t p_keys[] = { 0x8001, 0x7fff, 0xffff, 0x0005 };
	static umad_port_t port;
	bool gsi_only = fake.split && !strcmp(ca_name, names[0]);

	port = (umad_port_t){ .portnum = 1,
			      .state = 4,
			      .port_guid = htobe64(PORT_GUID),
			      .capmask = htobe32(gsi_only ? FS_PORT_CAP_SM_DISABLED : 0),
			      .pkeys = p_keys,
			      .pkeys_size = FS_COUNT(p_keys) };
	*ca = (umad_ca_t){ .numports = 1, .ports[1] = &port };
	snprintf(ca->ca_name, sizeof(ca->ca_name), "%s", ca_name);
	return 0;
}

int umad_release_ca(FS_UNUSED umad_ca_t *ca)
{
	return 0;
}

int umad_open_port(const char *ca_name, FS_UNUSED int portnum)
{
	int device = !strcmp(ca_name, names[1]);

	return pipe(fake.pipes[device]) ? -EIO : device;
}

int umad_close_port(int portid)
{
	return close(fake.pipes[portid][0]) | close(fake.pipes[portid][1]);
}

int umad_get_fd(int portid)
{
	return fake.pipes[portid][0];
}

int umad_register2(FS_UNUSED int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
	assert_int_equal(attr->rmpp_version, attr->mgmt_class == FS_CLASS_SA);
	assert_int_equal(attr->method_mask[0] | attr->method_mask[1], 0);
	*agent_id = attr->mgmt_class;
	return 0;
}

static void redirect_by_gid(uint8_t *mad)
{
	uint8_t *info = mad + FS_PMA_DATA;

	FS_IB_PUT(mad, Header, Status, FS_STATUS_REDIRECT);
	fs_bits_put(FS_IB_AT(info, ClassPortInfo, RedirectGID), (struct fs_bits){ 64, 64 }, 0xabc);
	FS_IB_PUT(info, ClassPortInfo, RedirectQP, 9);
	FS_IB_PUT(info, ClassPortInfo, RedirectSL, 3);
	FS_IB_PUT(info, ClassPortInfo, RedirectP_Key, 0x8005);
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	struct reply *reply = &fake.queue[portid][fake.tail[portid] % QUEUE];
	unsigned lid = be16toh(umad_get_mad_addr(umad)->lid) % LIDS;

	fake.last_timeout_ms = timeout_ms;
	fake.last_retries = retries;
	fake.last_address = *umad_get_mad_addr(umad);
	fake.last_size = length;
	fake.sent[portid]++;
	if (lid == DEAD_LID || (fake.drop_every && fake.sent[portid] % fake.drop_every == 0))
		return 0;
	*reply = (struct reply){ .lid = lid, .size = agentid == FS_CLASS_SA ? RMPP_SIZE : length };
	memcpy(reply->mad, umad_get_mad(umad), FS_MIN(length, FS_MAD_SIZE));
	FS_IB_PUT(reply->mad, Header, Method, FS_GET | FS_RESPONSE);
	reply->mad[8] = 0x5a; /* the kernel's half of the transaction ID */
	if (fake.sent[portid] <= fake.busy_first)
		FS_IB_PUT(reply->mad, Header, Status, FS_STATUS_BUSY);
	if (lid == GID_LID)
		redirect_by_gid(reply->mad);
	fake.tail[portid]++;
	fake.in_flight++;
	fake.at_lid[lid]++;
	fake.most_in_flight = FS_MAX(fake.most_in_flight, fake.in_flight);
	fake.most_at_a_lid = FS_MAX(fake.most_at_a_lid, fake.at_lid[lid]);
	return write(fake.pipes[portid][1], "", 1) == 1 ? 0 : -EIO;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct reply *reply = &fake.queue[portid][fake.head[portid] % QUEUE];
	int room = *length;
	char byte;

	if (fake.head[portid] == fake.tail[portid]) {
		usleep(timeout_ms * 1000);
		return -ETIMEDOUT;
	}
	*length = reply->size;
	if (room < reply->size)
		return -ENOSPC;
	memset(umad, 0, umad_size());
	memset(umad_get_mad(umad), 0xee, reply->size);
	memcpy(umad_get_mad(umad), reply->mad, FS_MIN(reply->size, FS_MAD_SIZE));
	fake.head[portid]++;
	fake.in_flight--;
	fake.at_lid[reply->lid]--;
	return read(fake.pipes[portid][0], &byte, 1) == 1 ? 0 : -EIO;
}

static struct results {
	unsigned good, failed, cancel_after;
	int last_error;
	size_t last_size;
	uint8_t last_byte;
} results;
static struct fs_mad *mad;
static struct fs_error err;

static void on_done(FS_UNUSED void *context, const struct fs_mad_reply *reply)
{
	results.failed += reply->error != 0;
	results.last_error = reply->error ? reply->error : results.last_error;
	if (reply->error)
		return;
	assert_int_equal(FS_IB_GET(reply->mad, Header, AttributeModifier), reply->tag);
	results.last_size = reply->size;
	results.last_byte = reply->mad[reply->size - 1];
	if (++results.good == results.cancel_after)
		fake.cancel = true;
}

static void open_with(struct fs_mad_options options)
{
	options.cancel = &fake.cancel;
	assert_int_equal(fs_mad_open(&mad, &options, &err), 0);
}

static int reset(FS_UNUSED void **state)
{
	fs_mad_close(mad);
	mad = NULL;
	memset(&fake, 0, sizeof(fake));
	results = (struct results){ 0 };
	return 0;
}

/* `count` requests, spread over `lids` LIDs from `first`. */
static void submit(unsigned mgmt_class, unsigned first, unsigned lids, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		fs_mad_submit(mad, &(struct fs_mad_request){ .mgmt_class = mgmt_class,
							     .class_version = 1,
							     .method = FS_GET,
							     .attribute = 0x12,
							     .modifier = i,
							     .lid = first + i % lids,
							     .done = on_done,
							     .tag = i });
}

static void run(unsigned good, unsigned failed)
{
	assert_int_equal(fs_mad_run(mad, 0, &err), 0);
	assert_int_equal(results.good, good);
	assert_int_equal(results.failed, failed);
}

static void windows_bound_the_load(void **state)
{
	static const struct {
		unsigned mgmt_class, window, lids, most, most_at_a_lid;
	} cases[] = {
		{ FS_CLASS_SMP, 0, 1, 2, 2 },
		{ FS_CLASS_PMA, 0, 1, 4, 4 },
		{ FS_CLASS_SMP, 0, 70, FS_MAD_SMP_WINDOW, 2 },
		{ FS_CLASS_PMA, 0, 70, FS_MAD_GMP_WINDOW, 4 },
		{ FS_CLASS_PMA, 5, 70, 5, 4 },
		{ FS_CLASS_SMP, 1, 70, 1, 1 },
	};

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		open_with((struct fs_mad_options){ .window = cases[i].window });
		submit(cases[i].mgmt_class, 1, cases[i].lids, 300);
		run(300, 0);
		assert_int_equal(fake.most_in_flight, cases[i].most);
		assert_in_range(fake.most_at_a_lid, 1, cases[i].most_at_a_lid);
		reset(state);
	}
}

static void losses_and_busy_replies_are_retried(FS_UNUSED void **state)
{
	fake.drop_every = 7;
	fake.busy_first = 3;
	open_with((struct fs_mad_options){ .timeout_ms = 80 });
	submit(FS_CLASS_SMP, 1, 40, 200);
	run(200, 0);
	assert_int_equal(fs_mad_stats(mad)->busy, 3);
	assert_true(fs_mad_stats(mad)->lost >= 200 / 7);
}

static void a_dead_node_costs_one_round_of_retries(FS_UNUSED void **state)
{
	open_with((struct fs_mad_options){ .timeout_ms = 40 });
	submit(FS_CLASS_SMP, DEAD_LID, 1, 100);
	run(0, 100);
	assert_int_equal(results.last_error, -ETIMEDOUT);
	assert_int_equal(fake.sent[0], 2 * 5);
	assert_int_equal(fake.last_retries, 0);
}

static void the_kernel_repeats_to_a_manager(FS_UNUSED void **state)
{
	open_with((struct fs_mad_options){ .timeout_ms = 40 });
	fs_mad_submit(mad, &(struct fs_mad_request){ .mgmt_class = FS_CLASS_SA,
						     .lid = DEAD_LID,
						     .to_manager = true,
						     .done = on_done });
	run(0, 1);
	assert_int_equal(fake.sent[0], 1);
	assert_int_equal(fake.last_timeout_ms * (fake.last_retries + 1), 4 * 40);
	assert_int_equal(fs_mad_stats(mad)->sent, fake.last_retries + 1);
}

/* Each run that is cut short leaves its sends with the kernel. */
static void sends_of_earlier_runs_count_against_the_kernels_limit(void **state)
{
	static const struct {
		unsigned mgmt_class, runs, most;
	} cases[] = { { FS_CLASS_SA, 10, 15 }, { FS_CLASS_SMP, 100, 127 } };

	for (size_t i = 0; i < FS_COUNT(cases); i++) {
		open_with((struct fs_mad_options){ .timeout_ms = FS_MAD_MAX_TIMEOUT_MS });
		for (unsigned n = 0; n < cases[i].runs || fake.sent[0] < cases[i].most; n++) {
			assert_in_range(n, 0, 2000);
			submit(cases[i].mgmt_class, DEAD_LID, 1, 4);
			assert_int_equal(fs_mad_run(mad, fs_clock_ns() + 1000000, &err), -ETIME);
		}
		assert_int_equal(fake.sent[0], cases[i].most);
		reset(state);
	}
}

static void stop_the_run(FS_UNUSED void *context, FS_UNUSED const struct fs_mad_reply *reply)
{
	fs_mad_stop(mad, -ESTALE, "enough");
}

static void an_urgent_request_goes_first(void **state)
{
	static const unsigned lids[] = { 1, 25, 50,
					 60 }; /* first, middle, last and new in the turn */

	for (size_t i = 0; i < FS_COUNT(lids); i++) {
		open_with((struct fs_mad_options){ .window = 1 });
		submit(FS_CLASS_SMP, 1, 50, 100);
		fs_mad_submit(mad, &(struct fs_mad_request){ .mgmt_class = FS_CLASS_SMP,
							     .lid = lids[i],
							     .urgent = true,
							     .done = stop_the_run });
		assert_int_equal(fs_mad_run(mad, 0, &err), -ESTALE);
		assert_int_equal(fake.sent[0], 1);

		submit(FS_CLASS_SMP, 1, 50, 100);
		fs_mad_submit(mad, &(struct fs_mad_request){ .mgmt_class = FS_CLASS_SMP,
							     .lid = lids[i],
							     .urgent = true,
							     .done = on_done });
		submit(FS_CLASS_SMP, 51, 20, 20);
		run(121, 100);
		reset(state);
	}
}

static void the_rate_is_bounded(FS_UNUSED void **state)
{
	uint64_t start = fs_clock_ns();

	open_with((struct fs_mad_options){ .max_rate = 1000 });
	submit(FS_CLASS_PMA, 1, 50, 104);
	run(104, 0);
	assert_true(fs_clock_ns() - start >= 100000000);
}

static void a_run_can_end_early_and_start_again(FS_UNUSED void **state)
{
	open_with((struct fs_mad_options){ 0 });
	results.cancel_after = 10;
	submit(FS_CLASS_PMA, 1, 50, 500);
	assert_int_equal(fs_mad_run(mad, 0, &err), -ECANCELED);
	assert_int_equal(results.failed, 490);
	fake.cancel = false;

	submit(FS_CLASS_PMA, DEAD_LID, 1, 10);
	assert_int_equal(fs_mad_run(mad, fs_clock_ns() + 20000000, &err), -ETIME);
	assert_int_equal(results.last_error, -ECANCELED);

	submit(FS_CLASS_PMA, 1, 50, 100); /* replies to the first run must not pass for these */
	run(110, 500);
}

static void a_split_adapter_sends_each_class_from_its_device(FS_UNUSED void **state)
{
	fake.split = true;
	open_with((struct fs_mad_options){ .ca = "mlx5_0" });
	submit(FS_CLASS_DIRECTED_SMP, 1, 9, 30);
	submit(FS_CLASS_PMA, 1, 9, 20);
	run(50, 0);
	assert_int_equal(fake.sent[0], 20);
	assert_int_equal(fake.sent[1], 30);
}

static void long_mads_go_both_ways(FS_UNUSED void **state)
{
	static uint8_t body[FS_MAD_MAX_SIZE - FS_MAD_HEADER];

	open_with((struct fs_mad_options){ 0 });
	fs_mad_submit(mad, &(struct fs_mad_request){ .base_version = 0x80,
						     .mgmt_class = FS_CLASS_SA,
						     .body = body,
						     .body_size = sizeof(body),
						     .lid = 1,
						     .done = on_done });
	run(1, 0);
	assert_int_equal(fake.last_size, FS_MAD_MAX_SIZE);
	assert_int_equal(results.last_size, RMPP_SIZE);
	assert_int_equal(results.last_byte, 0xee);
	assert_int_equal(be32toh(fake.last_address.qkey), 0x80010000);
}

static uint32_t resolve(FS_UNUSED void *context, uint64_t guid)
{
	return guid == 0xabc ? MOVED_LID : 0;
}

static void a_redirect_to_a_gid_is_kept_for_one_run(FS_UNUSED void **state)
{
	open_with((struct fs_mad_options){ .window = 1 });
	submit(FS_CLASS_PMA, GID_LID, 1, 1);
	run(0, 1);
	assert_int_equal(results.last_error, -EHOSTUNREACH);

	fs_mad_set_resolver(mad, resolve, NULL);
	submit(FS_CLASS_PMA, GID_LID, 1, 5);
	run(5, 1);
	assert_int_equal(fs_mad_stats(mad)->redirected, 2);
	assert_int_equal(be16toh(fake.last_address.lid), MOVED_LID);
	assert_int_equal(be32toh(fake.last_address.qpn), 9);
	assert_int_equal(fake.last_address.sl, 3);
	assert_true(fake.last_address.grh_present);

	/* By the next run, that LID may be another port's. */
	submit(FS_CLASS_PMA, GID_LID, 1, 1);
	run(6, 1);
	assert_int_equal(fs_mad_stats(mad)->redirected, 3);
}

static void full_membership_is_preferred(FS_UNUSED void **state)
{
	open_with((struct fs_mad_options){ 0 });
	assert_int_equal(fs_local_p_key_index(fs_mad_port(mad), 0xffff), 2);
	assert_int_equal(fs_local_p_key_index(fs_mad_port(mad), 0x8005), 3);
	assert_int_equal(fs_local_p_key_index(fs_mad_port(mad), 0x8006), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(windows_bound_the_load, reset),
		cmocka_unit_test_teardown(losses_and_busy_replies_are_retried, reset),
		cmocka_unit_test_teardown(a_dead_node_costs_one_round_of_retries, reset),
		cmocka_unit_test_teardown(the_kernel_repeats_to_a_manager, reset),
		cmocka_unit_test_teardown(sends_of_earlier_runs_count_against_the_kernels_limit,
					  reset),
		cmocka_unit_test_teardown(an_urgent_request_goes_first, reset),
		cmocka_unit_test_teardown(the_rate_is_bounded, reset),
		cmocka_unit_test_teardown(a_run_can_end_early_and_start_again, reset),
		cmocka_unit_test_teardown(a_split_adapter_sends_each_class_from_its_device, reset),
		cmocka_unit_test_teardown(long_mads_go_both_ways, reset),
		cmocka_unit_test_teardown(a_redirect_to_a_gid_is_kept_for_one_run, reset),
		cmocka_unit_test_teardown(full_membership_is_preferred, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
