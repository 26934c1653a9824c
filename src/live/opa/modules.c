/* What Omni-Path's cable modules measure. Only the devices have it, not the SA. */
#include "live/opa/sweep.h"
#include "model/cable_cmis.h"

/* CableInfo has the pages one after the other: byte n of upper page p is at 128 * p + n. */
static bool piece_smp(const struct fs_port *port, enum fs_cmis_piece piece, struct fs_opa_smp *smp)
{
	const struct fs_cmis_range *range = &fs_cmis_ranges[piece];
	uint32_t address = FS_CABLE_PAGE * range->page + range->address;

	*smp = (struct fs_opa_smp){ fs_opa_cable_modifier(port, address, range->size), piece, 1 };
	return true;
}

static bool lanes_smp(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		      struct fs_opa_smp *smp)
{
	return !n && fs_cmis_has_light(port) && piece_smp(port, FS_CMIS_LANES, smp);
}

static bool limits_smp(FS_UNUSED const struct fs_fabric *f, const struct fs_port *port, uint32_t n,
		       struct fs_opa_smp *smp)
{
	return FS_CMIS_MONITORS + n < FS_CMIS_PIECES && piece_smp(port, FS_CMIS_MONITORS + n, smp);
}

static void store_piece(struct fs_opa_sweep *s, const struct fs_opa_piece *piece)
{
	if (fs_port_cable(s->f, piece->port))
		fs_cmis_decode(piece->port->cable, piece->block, piece->data);
}

static const struct fs_opa_table lanes = {
	"light levels",
	FS_TOPIC_CABLES,
	FS_OPA_PORTS,
	.smp = FS_OPA_SMP_CABLE,
	.smp_size = FS_OPA_SMP_CABLE_SIZE,
	.store = store_piece,
	.nth_smp = lanes_smp,
	.optional = true,
};

static const struct fs_opa_table limits = {
	"cable limits",
	FS_TOPIC_CABLES,
	FS_OPA_PORTS,
	.smp = FS_OPA_SMP_CABLE,
	.smp_size = FS_OPA_SMP_CABLE_SIZE,
	.store = store_piece,
	.nth_smp = limits_smp,
	.optional = true,
};

static bool gave_lanes(const struct fs_port *port)
{
	return fs_cmis_has_light(port) && port->cable && port->cable->rx_known;
}

/* Linux's hfi1 driver serves the pages up to 03h, and gives zeros beyond them. */
static void note_unlit(const struct fs_opa_sweep *s)
{
	unsigned count = 0;

	for (const struct fs_port *port = s->f->ports; port < s->f->ports + s->f->port_count;
	     port++)
		count += port->peer != FS_NONE && fs_cmis_has_light(port) && !gave_lanes(port);
	if (count)
		fs_fabric_gap(s->f, FS_GAP_NOT_OFFERED, FS_TOPIC_CABLES, 0, 0,
			      "%u optical CMIS module%s gave no light levels", count,
			      fs_plural(count));
}

int fs_opa_read_modules(struct fs_opa_sweep *s, struct fs_error *err)
{
	int status = fs_opa_read_from_devices(s, &fs_opa_cable_readings, NULL, err)
			     ?: fs_opa_read_from_devices(s, &lanes, NULL, err);

	note_unlit(s);
	return status ?: fs_opa_read_from_devices(s, &limits, gave_lanes, err);
}

int fs_opa_read_ends(struct fs_live *live, struct fs_fabric *f, const fs_id *ports, size_t count,
		     struct fs_error *err)
{
	struct fs_opa_sweep s = { live, f, .only = ports, .only_count = count };
	int status = live->options.skip_phy & FS_PHY_MODULE ? 0 : fs_opa_read_modules(&s, err);

	for (size_t i = 0; i < count; i++)
		fs_cable_decode(f, &f->ports[ports[i]]);
	s.failed |= s.drafts.failed;
	fs_arena_adopt(&f->arena, &s.drafts);
	return !status && s.failed ? fs_fail_memory(err) : status;
}
