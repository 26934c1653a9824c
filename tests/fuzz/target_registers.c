#include "fuzz.h"
#include "live/ib/register_queries.h"
#include "util/cursor.h"

/* Each block answers the next query about the example's ports; a first byte of 0 refuses it. */
void fuzz_registers(const uint8_t *data, size_t size)
{
	enum { PORTS = 6, READINGS = 2 };
	struct fs_cursor input = { data, size };
	struct fs_register_model model = { 0 };
	struct fs_register_query query;
	struct fs_fabric f;

	fuzz_example(&f);
	for (unsigned i = 0; i < READINGS * PORTS; i++) {
		struct fs_port *port = &f.ports[f.links[i % PORTS / 2]];
		struct fs_port_reading r = { &f, i % 2 ? fs_port_peer(&f, port) : port, &model,
					     FS_PHY_ALL };

		fs_port_reading_begin(&r);
		while (fs_port_reading_next(&r, &query)) {
			bool is_answered = fs_take_be(&input, 1);
			struct fs_cursor block =
				fs_take_cursor(&input, is_answered * FS_REGISTER_BLOCK_SIZE);

			fs_port_reading_take(&r, is_answered && !input.overrun ? block.at : NULL);
		}
		fs_port_reading_end(&r);
	}
	fuzz_use_fabric(&f);
	fs_fabric_free(&f);
}
