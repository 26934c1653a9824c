#include "mad/transport.h"

#include <infiniband/umad.h>
#include <poll.h>
#include <string.h>

#include "mad/engine.h"
#include "util/array.h"

#define GSI_Q_KEY 0x80010000

struct fs_mad_agent {
	uint8_t mgmt_class, class_version;
	uint32_t oui, id;
};

static int open_device(const struct fs_local_port *port, struct fs_error *err)
{
	errno = 0;
	int id = umad_open_port(port->ca, port->num);
	int cause = errno ? errno : -id; /* libibumad returns -EIO for any failure of open() */

	if (id >= 0)
		return id;
	if (cause == EACCES || cause == EPERM)
		return fs_fail(err, -EACCES,
			       "no permission to send management packets from %s port %u; run as "
			       "root, or get access to /dev/infiniband/umad*",
			       port->ca, port->num);
	return fs_fail(
		err, -ENODEV,
		"cannot open %s port %u for management (%s); run `modprobe ib_umad`, and in a "
		"container pass /dev/infiniband in",
		port->ca, port->num, strerror(cause));
}

int fs_transport_open(struct fs_transport *t, const char *ca, unsigned port, struct fs_error *err)
{
	*t = (struct fs_transport){ .smi_id = -1, .gsi_id = -1, .in_capacity = FS_MAD_MAX_SIZE };
	int status = fs_local_port_choose(ca, port, &t->smi, &t->gsi, err);

	if (status)
		return status;
	t->gsi_id = t->smi_id = open_device(&t->smi, err);
	if (t->smi_id >= 0 && strcmp(t->smi.ca, t->gsi.ca) != 0)
		t->gsi_id = open_device(&t->gsi, err);
	if (t->gsi_id < 0)
		return t->gsi_id;
	t->out = calloc(1, sizeof(ib_user_mad_t) + FS_MAD_MAX_SIZE);
	t->in = calloc(1, sizeof(ib_user_mad_t) + t->in_capacity);
	return t->out && t->in ? 0 : fs_fail_memory(err);
}

void fs_transport_close(struct fs_transport *t)
{
	if (t->gsi_id >= 0 && t->gsi_id != t->smi_id)
		umad_close_port(t->gsi_id);
	if (t->smi_id >= 0)
		umad_close_port(t->smi_id);
	free(t->agents);
	free(t->out);
	free(t->in);
}

uint8_t *fs_transport_buffer(struct fs_transport *t)
{
	return umad_get_mad(t->out);
}

static int find_agent(struct fs_transport *t, struct fs_mad_agent wanted, struct fs_error *err)
{
	for (uint32_t i = 0; i < t->agent_count; i++)
		if (t->agents[i].mgmt_class == wanted.mgmt_class &&
		    t->agents[i].oui == wanted.oui &&
		    t->agents[i].class_version == wanted.class_version)
			return (int)t->agents[i].id;

	bool smp = fs_class_is_smp(wanted.mgmt_class);
	const struct fs_local_port *port = smp ? &t->smi : &t->gsi;
	/* With no method mask the agent gets only its own replies, so it disturbs no manager. */
	struct umad_reg_attr attr = { .mgmt_class = wanted.mgmt_class,
				      .mgmt_class_version = wanted.class_version,
				      .oui = wanted.oui,
				      .rmpp_version =
					      wanted.mgmt_class == FS_CLASS_SA || wanted.oui };
	int cause = umad_register2(smp ? t->smi_id : t->gsi_id, &attr, &wanted.id);

	if (cause)
		return fs_fail(err, -EPROTONOSUPPORT,
			       "%s port %u cannot send management class 0x%02x (%s); a virtual "
			       "function may not, so use the physical adapter",
			       port->ca, port->num, wanted.mgmt_class, strerror(abs(cause)));
	if (!FS_APPEND(t->agents, t->agent_count))
		return fs_fail_memory(err);
	t->agents[t->agent_count - 1] = wanted;
	return (int)wanted.id;
}

static void set_address(struct fs_transport *t, const struct fs_mad_address *to, bool smp)
{
	ib_mad_addr_t *address = umad_get_mad_addr(t->out);
	uint32_t qp = to->qp ? to->qp : 1, q_key = to->q_key ? to->q_key : GSI_Q_KEY;
	int index = fs_local_p_key_index(smp ? &t->smi : &t->gsi, to->p_key ? to->p_key : 0xffff);

	memset(t->out, 0, umad_size());
	umad_set_addr(t->out, (int)to->lid, smp ? 0 : (int)qp, to->sl, smp ? 0 : (int)q_key);
	umad_set_pkey(t->out, FS_MAX(index, 0));
	if (to->has_gid) {
		address->grh_present = 1;
		address->hop_limit = UINT8_MAX;
		address->traffic_class = to->traffic_class;
		address->flow_label = htobe32(to->flow_label);
		memcpy(address->gid, to->gid, sizeof(to->gid));
	}
}

int fs_transport_send(struct fs_transport *t, size_t size, const struct fs_mad_address *to,
		      uint32_t oui, struct fs_send_timing timing, struct fs_error *err)
{
	const uint8_t *mad = fs_transport_buffer(t);
	struct fs_mad_agent wanted = { FS_IB_GET(mad, Header, MgmtClass),
				       FS_IB_GET(mad, Header, ClassVersion), oui };
	bool smp = fs_class_is_smp(wanted.mgmt_class);
	int agent = find_agent(t, wanted, err);

	if (agent < 0)
		return agent;
	set_address(t, to, smp);
	if (umad_send(smp ? t->smi_id : t->gsi_id, agent, t->out, (int)size, (int)timing.timeout_ms,
		      (int)timing.retries) >= 0)
		return 0;
	if (errno == EAGAIN || errno == EINTR || errno == ENOMEM)
		return -EAGAIN;
	if (errno == EINVAL) /* the kernel refuses a bad address or directed route at once */
		return -EHOSTUNREACH;
	return fs_fail(err, -EIO, "cannot send from %s port %u: %s", t->gsi.ca, t->gsi.num,
		       strerror(errno));
}

/* The device to read from, or -1. The two take turns, so that neither starves. */
static int await_device(struct fs_transport *t, int wait_ms)
{
	if (t->smi_id == t->gsi_id)
		return t->smi_id;
	int ids[] = { t->smi_id, t->gsi_id };
	struct pollfd fds[] = { { umad_get_fd(ids[0]), POLLIN }, { umad_get_fd(ids[1]), POLLIN } };

	if (poll(fds, 2, wait_ms) <= 0)
		return -1;
	t->gsi_first = !t->gsi_first;
	return fds[t->gsi_first].revents ? ids[t->gsi_first] : ids[!t->gsi_first];
}

static int make_room(struct fs_transport *t, int size, struct fs_error *err)
{
	if (size > FS_MAD_MAX_REPLY)
		return fs_fail(err, -EFBIG, "a reply of %d bytes is beyond the limit of 1 GiB",
			       size);
	void *grown = realloc(t->in, sizeof(ib_user_mad_t) + size);

	if (!grown)
		return fs_fail_memory(err);
	t->in = grown;
	t->in_capacity = size;
	return 0;
}

int fs_transport_receive(struct fs_transport *t, struct fs_received *received, int wait_ms,
			 struct fs_error *err)
{
	int id = await_device(t, wait_ms), size = (int)t->in_capacity, status;

	if (id < 0)
		return 0;
	errno = 0;
	/* The kernel keeps an RMPP reply that does not fit, and tells its size. */
	while ((status = umad_recv(id, t->in, &size, wait_ms)) == -ENOSPC &&
	       (size_t)size > t->in_capacity)
		if ((status = make_room(t, size, err)))
			return status;
	if (status == -ETIMEDOUT || status == -EAGAIN || (status < 0 && errno == EINTR))
		return 0;
	if (status < 0)
		return fs_fail(err, -EIO, "cannot receive on %s port %u: %s", t->gsi.ca, t->gsi.num,
			       strerror(-status));
	*received = (struct fs_received){ umad_get_mad(t->in), size, umad_status(t->in) != 0 };
	if (size < FS_MAD_SIZE)
		memset(received->mad + size, 0, FS_MAD_SIZE - size);
	return 1;
}
