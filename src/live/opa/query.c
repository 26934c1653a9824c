#include "live/opa/query.h"

#include <stdio.h>
#include <string.h>

enum {
	MANAGER_ATTEMPTS = 4, /* as opareport makes */
	LONG_ANSWER_BYTES = 1 << 20,
	SLOWEST_BYTES_PER_MS = 2000, /* that a long answer of the SA is allowed to come at */

	/* PathRecord's component mask (IBA vol. 1, 15.2.5.16). */
	BY_SERVICE = 0x3,
	BY_GIDS = 0xc,
	BY_REVERSIBLE = 0x800,
	BY_COUNT = 0x1000,
	BY_P_KEY = 0x2000,

	PA_MASTER = 1,
	ADDRESS_SOUGHT = 0,
};

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static unsigned timeout_ms(const struct fs_live *live)
{
	return live->options.mad.timeout_ms ? live->options.mad.timeout_ms : FS_MAD_TIMEOUT_MS;
}

static struct fs_mad_request request_for(unsigned mgmt_class, unsigned method, unsigned attribute,
					 struct fs_opa_callback callback)
{
	return (struct fs_mad_request){ .base_version = FS_OPA_VERSION,
					.mgmt_class = mgmt_class,
					.class_version = FS_OPA_VERSION,
					.method = method,
					.attribute = attribute,
					.p_key = FS_OPA_MANAGEMENT_P_KEY,
					.done = callback.done,
					.context = callback.context,
					.tag = callback.tag };
}

void fs_opa_ask_sa(struct fs_live *live, const struct fs_opa_sa_query *query,
		   struct fs_opa_callback callback)
{
	const struct fs_local_port *local = fs_mad_port(live->mad);
	unsigned attribute = query->attribute;
	struct fs_mad_request request = request_for(
		FS_CLASS_SA, attribute == FS_OPA_CLASS_PORT_INFO ? FS_GET : FS_GET_TABLE, attribute,
		callback);
	uint8_t mad[FS_MAD_MAX_SIZE] = { 0 };

	/* These three keep InfiniBand's layout, and so its versions. */
	if (attribute == FS_OPA_SA_SERVICE || attribute == FS_OPA_SA_PATH ||
	    attribute == FS_OPA_SA_MEMBER) {
		request.base_version = 1;
		request.class_version = 2;
	}
	fs_opa_put(mad, FS_OPA_AT_MASK, 8, query->mask);
	if (query->record)
		memcpy(mad + FS_SA_DATA, query->record, query->size);
	request.body = mad + FS_MAD_HEADER;
	request.body_size = FS_SA_DATA - FS_MAD_HEADER + padded(query->size);
	request.lid = local->sm_lid;
	request.sl = local->sm_sl;
	/* A query that is repeated too soon makes a loaded SA do all its work twice. */
	request.attempts = query->expected_bytes > LONG_ANSWER_BYTES ? 1 : MANAGER_ATTEMPTS;
	request.timeout_ms = timeout_ms(live) * MANAGER_ATTEMPTS / request.attempts +
			     query->expected_bytes / SLOWEST_BYTES_PER_MS;
	request.to_manager = true;
	fs_mad_submit(live->mad, &request);
}

void fs_opa_ask_pa(struct fs_live *live, unsigned method, unsigned attribute, const uint8_t *data,
		   size_t size, struct fs_opa_callback callback)
{
	const struct fs_opa *opa = live->state;
	struct fs_mad_request request = request_for(FS_OPA_CLASS_PA, method, attribute, callback);
	uint8_t mad[FS_MAD_MAX_SIZE] = { 0 };

	fs_opa_put(mad, FS_OPA_AT_OUI, 3, FS_OPA_PA_OUI);
	if (size)
		memcpy(mad + FS_SA_DATA, data, size);
	request.body = mad + FS_MAD_HEADER;
	request.body_size = FS_SA_DATA - FS_MAD_HEADER + padded(size);
	request.oui = FS_OPA_PA_OUI;
	request.lid = opa->pa.lid;
	request.sl = opa->pa.sl;
	request.timeout_ms = timeout_ms(live);
	request.attempts = MANAGER_ATTEMPTS;
	request.to_manager = true;
	fs_mad_submit(live->mad, &request);
}

void fs_opa_ask_sma(struct fs_live *live, uint32_t lid, unsigned attribute, uint32_t modifier,
		    size_t size, struct fs_opa_callback callback)
{
	struct fs_mad_request request = request_for(FS_CLASS_SMP, FS_GET, attribute, callback);
	uint8_t mad[FS_MAD_MAX_SIZE] = { 0 };

	fs_opa_put(mad, FS_MAD_HEADER, 8, live->options.m_key);
	request.body = mad + FS_MAD_HEADER;
	request.body_size = FS_OPA_SMP_DATA - FS_MAD_HEADER + padded(size);
	request.modifier = modifier;
	request.lid = lid;
	fs_mad_submit(live->mad, &request);
}

int fs_opa_run_at_devices(struct fs_live *live, uint64_t deadline_ns, struct fs_error *err)
{
	pthread_mutex_t *turn = live->options.device_turn;

	if (turn)
		pthread_mutex_lock(turn);
	int status = fs_mad_run(live->mad, deadline_ns, err);

	if (turn)
		pthread_mutex_unlock(turn);
	return status;
}

int fs_opa_records(const struct fs_mad_reply *reply, size_t size, struct fs_opa_records *records)
{
	*records = (struct fs_opa_records){ 0 };
	if (reply->error == -EREMOTEIO && reply->status == FS_SA_NO_RECORDS)
		return 0;
	int error = fs_opa_reply_error(reply, FS_SA_DATA);

	if (error)
		return error;
	size_t bytes = reply->size - FS_SA_DATA;
	size_t stride = 8 * fs_opa_get(reply->mad, FS_OPA_AT_STRIDE, 2);

	if (!stride || bytes < FS_MIN(size, stride))
		return 0;
	if (stride < size)
		return -EBADMSG;
	/* A newer manager's records may be longer, and the last need not be padded. */
	*records = (struct fs_opa_records){ reply->mad + FS_SA_DATA, stride,
					    (bytes - size) / stride + 1 };
	return 0;
}

void fs_opa_keep_answer(void *context, const struct fs_mad_reply *reply)
{
	struct fs_opa_answer *answer = context;

	*answer = (struct fs_opa_answer){ fs_opa_reply_error(reply, FS_SA_DATA), reply->status };
	if (answer->error)
		return;
	answer->size = FS_MIN(reply->size - FS_SA_DATA, sizeof(answer->data));
	memcpy(answer->data, reply->mad + FS_SA_DATA, answer->size);
}

struct fs_opa_reason fs_opa_reason(int error, unsigned status)
{
	struct fs_opa_reason reason;
	const char *words = error == -ETIMEDOUT ? "no answer came"
			    : error == -EBUSY	? "it stayed busy"
			    : error == -EBADMSG ? "the answer was too short"
			    : error == -ENODATA ? "the answer was empty"
						: strerror(-error);

	if (error == -EREMOTEIO)
		snprintf(reason.text, sizeof(reason.text), "it refused with status 0x%04x%s",
			 status, status == FS_OPA_SA_NO_RESOURCES ? " (out of resources)" : "");
	else
		snprintf(reason.text, sizeof(reason.text), "%s", words);
	return reason;
}

int fs_opa_probe_sa(struct fs_live *live, uint32_t *capabilities, struct fs_error *err)
{
	struct fs_opa_sa_query query = { FS_OPA_CLASS_PORT_INFO, FS_OPA_CLASS_PORT_INFO_SIZE };
	struct fs_opa_answer answer = { 0 };

	fs_opa_ask_sa(live, &query, (struct fs_opa_callback){ fs_opa_keep_answer, &answer });
	int status = fs_mad_run(live->mad, 0, err);

	if (!status && answer.error)
		return fs_fail(err, answer.error,
			       "cannot use the fabric manager at LID 0x%x: %s; see whether opafm "
			       "runs there, or allow more with --timeout",
			       fs_mad_port(live->mad)->sm_lid,
			       fs_opa_reason(answer.error, answer.status).text);
	*capabilities = fs_opa_get(answer.data, 4, 4) >> 5;
	return status;
}

/* Paths. */

static void ask_path(struct fs_live *live, uint64_t mask, const struct fs_opa_path *wanted,
		     unsigned count, struct fs_opa_callback callback)
{
	uint64_t prefix = fs_mad_port(live->mad)->subnet_prefix;
	uint8_t record[FS_OPA_SA_PATH_SIZE] = { 0 };

	fs_opa_put(record, 0, 8, mask & BY_SERVICE ? FS_OPA_PA_SERVICE_ID : 0);
	fs_opa_put(record, 8, 8, prefix);
	fs_opa_put(record, 16, 8, wanted->destination_guid);
	fs_opa_put(record, 24, 8, prefix);
	fs_opa_put(record, 32, 8, wanted->source_guid);
	record[49] = (mask & BY_REVERSIBLE ? 0x80 : 0) | count;
	fs_opa_put(record, 50, 2, wanted->p_key);
	fs_opa_ask_sa(live,
		      &(struct fs_opa_sa_query){ FS_OPA_SA_PATH, sizeof(record),
						 mask | BY_GIDS | BY_COUNT, record },
		      callback);
}

static struct fs_opa_path decode_path(const uint8_t *record)
{
	return (struct fs_opa_path){
		.destination_guid = fs_opa_get(record, 16, 8),
		.source_guid = fs_opa_get(record, 32, 8),
		.destination_lid = fs_opa_get(record, 40, 2),
		.source_lid = fs_opa_get(record, 42, 2),
		.raw = record[44] >> 7,
		.flow_label = fs_opa_get(record, 44, 3) & 0xfffff,
		.hop_limit = record[47],
		.traffic_class = record[48],
		.reversible = record[49] >> 7,
		.p_key = fs_opa_get(record, 50, 2),
		.sl = record[53] & 15,
		.mtu = record[54] & 63,
		.rate = record[55] & 63,
		.packet_life = record[56] & 63,
		.preference = record[57],
	};
}

struct path_list {
	struct fs_opa_path *paths;
	int count, error;
	uint16_t status;
};

static void keep_paths(void *context, const struct fs_mad_reply *reply)
{
	struct path_list *list = context;
	struct fs_opa_records records;

	list->error = fs_opa_records(reply, FS_OPA_SA_PATH_SIZE, &records);
	list->status = reply->status;
	for (size_t i = 0; i < FS_MIN(records.count, FS_OPA_MAX_PATHS); i++)
		list->paths[list->count++] = decode_path(records.first + i * records.stride);
}

static int find_paths(struct fs_live *live, uint64_t mask, uint64_t source, uint64_t destination,
		      struct fs_opa_path *paths, struct fs_error *err)
{
	struct fs_opa_path wanted = { .source_guid = source, .destination_guid = destination };
	struct path_list list = { paths };

	ask_path(live, mask, &wanted, FS_OPA_MAX_PATHS,
		 (struct fs_opa_callback){ keep_paths, &list });
	int status = fs_mad_run(live->mad, 0, err);

	if (!status && list.error)
		return fs_fail(err, list.error, "the fabric manager gave no path: %s",
			       fs_opa_reason(list.error, list.status).text);
	return status ? status : list.count;
}

int fs_opa_paths(struct fs_live *live, uint64_t source, uint64_t destination,
		 struct fs_opa_path paths[FS_OPA_MAX_PATHS], struct fs_error *err)
{
	return find_paths(live, BY_REVERSIBLE, source, destination, paths, err);
}

static void keep_address(void *context, const struct fs_mad_reply *reply)
{
	struct fs_opa *opa = context;
	struct fs_opa_records records;

	if (fs_opa_records(reply, FS_OPA_SA_PATH_SIZE, &records) || !records.count)
		return;
	struct fs_opa_path path = decode_path(records.first);

	/* The key is there already, so this needs no memory. */
	(void)fs_map_put(&opa->addresses, reply->tag, (uint32_t)path.sl << 16 | path.p_key);
}

void fs_opa_seek_address(struct fs_live *live, const struct fs_port *end)
{
	struct fs_opa *opa = live->state;
	struct fs_opa_path wanted = { .source_guid = fs_mad_port(live->mad)->guid,
				      .destination_guid = end->guid,
				      .p_key = FS_OPA_MANAGEMENT_P_KEY & 0x7fff };

	if (end->lid && fs_map_get(&opa->addresses, end->guid) == FS_NONE &&
	    !fs_map_put(&opa->addresses, end->guid, ADDRESS_SOUGHT))
		ask_path(live, BY_REVERSIBLE | BY_P_KEY, &wanted, 1,
			 (struct fs_opa_callback){ keep_address, opa, end->guid });
}

struct fs_opa_address fs_opa_address(const struct fs_live *live, const struct fs_port *end)
{
	const struct fs_opa *opa = live->state;
	uint32_t known = fs_map_get(&opa->addresses, end->guid);

	if (known == FS_NONE || known == ADDRESS_SOUGHT)
		return (struct fs_opa_address){ end->lid, FS_OPA_MANAGEMENT_P_KEY,
						fs_mad_port(live->mad)->sm_sl };
	return (struct fs_opa_address){ end->lid, known & 0xffff, known >> 16 };
}

struct pa_search {
	uint64_t guid;
	int error;
	uint16_t status;
};

static void keep_master_pa(void *context, const struct fs_mad_reply *reply)
{
	struct pa_search *search = context;
	struct fs_opa_records records;

	search->error = fs_opa_records(reply, FS_OPA_SA_SERVICE_SIZE, &records);
	search->status = reply->status;
	for (size_t i = 0; i < records.count; i++) {
		const uint8_t *record = records.first + i * records.stride;

		/* A standby registers under the same ID; the second byte of data is the state. */
		if (fs_opa_get(record, 0, 8) == FS_OPA_PA_SERVICE_ID && record[113] == PA_MASTER)
			search->guid = fs_opa_get(record, 16, 8);
	}
}

int fs_opa_find_pa(struct fs_live *live, struct fs_opa_address *address, struct fs_error *err)
{
	struct fs_opa_path paths[FS_OPA_MAX_PATHS] = { 0 };
	struct pa_search search = { 0 };

	fs_opa_ask_sa(live, &(struct fs_opa_sa_query){ FS_OPA_SA_SERVICE, FS_OPA_SA_SERVICE_SIZE },
		      (struct fs_opa_callback){ keep_master_pa, &search });
	int found = fs_mad_run(live->mad, 0, err);

	if (!found && search.error)
		return fs_fail(err, search.error,
			       "the fabric manager did not list its services: %s",
			       fs_opa_reason(search.error, search.status).text);
	if (!found && search.guid)
		found = find_paths(live, BY_SERVICE, fs_mad_port(live->mad)->guid, search.guid,
				   paths, err);
	if (found <= 0)
		return found;
	*address = (struct fs_opa_address){ paths[0].destination_lid, paths[0].p_key, paths[0].sl };
	return 1;
}
