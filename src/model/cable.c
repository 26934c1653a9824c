/* Decodes a module's memory: SFF-8636 for QSFP, CMIS for QSFP-DD and OSFP. */
#include "model/fabric.h"

#include "util/scan.h"

enum { PAGE_SIZE = 128, ID_QSFP_DD = 0x18, ID_OSFP = 0x19 };

/* Offsets in the module's 256-byte page 0. */
struct layout {
	uint8_t vendor, part, revision, serial;
};
static const struct layout sff8636 = { 148, 168, 184, 196 }, cmis = { 129, 148, 164, 166 };

static const char *text_at(struct fs_fabric *f, const uint8_t *upper, unsigned offset, size_t size)
{
	char *text = fs_arena_strndup(&f->arena, (const char *)upper + offset - PAGE_SIZE, size);

	text = text ? fs_trim(text) : NULL;
	return text && *text ? text : NULL;
}

void fs_cable_decode(struct fs_fabric *f, struct fs_port *port)
{
	const struct fs_table *upper = port->tables[FS_CABLE_UPPER];

	if (!upper || upper->size < PAGE_SIZE || !upper->data[0] || !fs_port_cable(f, port))
		return;
	bool is_cmis = upper->data[0] == ID_QSFP_DD || upper->data[0] == ID_OSFP;
	const struct layout *layout = is_cmis ? &cmis : &sff8636;

	port->cable->vendor = text_at(f, upper->data, layout->vendor, 16);
	port->cable->part = text_at(f, upper->data, layout->part, 16);
	port->cable->revision = text_at(f, upper->data, layout->revision, 2);
	port->cable->serial = text_at(f, upper->data, layout->serial, 16);
}
