#include "decode/management.h"

#include <stdio.h>

#include "decode/cm.h"
#include "wire/ib_mad.h"

bool fs_management_present(const struct fs_packet *packet)
{
	return packet->ib.traits & FS_OP_DETH && packet->ib.qp <= 1 &&
	       packet->payload.captured >= FS_MAD_HEADER;
}

void fs_private_data_brief(struct fs_out *out, struct fs_payload data)
{
	struct fs_rpcrdma_private sizes;

	if (fs_rpcrdma_private_decode(&sizes, data.data, data.captured))
		fs_out_printf(out, " inline send %u receive %u%s", sizes.send_size,
			      sizes.receive_size,
			      sizes.remote_invalidate ? " remote-invalidate" : "");
}

void fs_private_data_fields(struct fs_fields *f, struct fs_payload data)
{
	struct fs_rpcrdma_private sizes;

	if (data.captured)
		fs_fields_bytes(f, "private_data", data.data, data.captured);
	if (!fs_rpcrdma_private_decode(&sizes, data.data, data.captured))
		return;
	fs_fields_number(f, "inline_send_size", sizes.send_size);
	fs_fields_number(f, "inline_receive_size", sizes.receive_size);
	fs_fields_flag(f, "remote_invalidate", sizes.remote_invalidate);
}

static void cm_brief(struct fs_out *out, const struct fs_cm_message *message)
{
	fs_out_printf(out, "CM %s", message->name);
	if (message->port)
		fs_out_printf(out, " port %u", message->port);
	for (const struct fs_cm_field *field = message->fields; field->name; field++) {
		unsigned value;
		const char *words;

		if (!field->brief || !fs_cm_has(message, field))
			continue;
		value = fs_bits_get(message->body, field->bits);
		words = fs_cm_words(field, value);
		if (words && field->format == FS_CM_MTU)
			fs_out_printf(out, " %s %s", field->name, words);
		else if (words)
			fs_out_printf(out, " %s %u (%s)", field->name, value, words);
		else
			fs_out_printf(out, field->format == FS_CM_HEX ? " %s 0x%x" : " %s %u",
				      field->name, value);
	}
	fs_private_data_brief(out, message->private_data);
}

static void gid_field(struct fs_fields *f, const char *key, const uint8_t *bytes)
{
	struct fs_address gid;

	memcpy(gid.bytes, bytes, sizeof(gid.bytes));
	fs_fields_address(f, key, &gid);
}

static void cm_field(struct fs_fields *f, const struct fs_cm_field *field, const uint8_t *body)
{
	uint64_t value = field->format == FS_CM_GID ? 0 : fs_bits_get(body, field->bits);
	const char *words = fs_cm_words(field, value);

	if (field->format == FS_CM_GID)
		gid_field(f, field->name, body + field->bits.offset / 8);
	else if (field->format == FS_CM_HEX && field->bits.width <= 24)
		fs_fields_code(f, field->name, value);
	else if (field->format == FS_CM_HEX)
		fs_fields_hex(f, field->name, value, field->bits.width / 4);
	else if (field->format == FS_CM_MTU && words)
		fs_fields_number(f, field->name, 128 << value);
	else
		fs_fields_number(f, field->name, value);
	if (words && field->format != FS_CM_MTU)
		fs_fields_string(f, "meaning", words);
}

static void cm_fields(struct fs_fields *f, const struct fs_cm_message *message)
{
	fs_fields_begin(f, "cm");
	fs_fields_string(f, "type", message->name);
	if (message->port)
		fs_fields_number(f, "port", message->port);
	if (message->has_ip) {
		fs_fields_address(f, "source_ip", &message->source_ip);
		fs_fields_number(f, "source_port", message->source_port);
		fs_fields_address(f, "destination_ip", &message->destination_ip);
	}
	for (const struct fs_cm_field *field = message->fields; field->name; field++)
		if (fs_cm_has(message, field))
			cm_field(f, field, message->body);
	fs_private_data_fields(f, message->private_data);
	fs_fields_end(f);
}

/* Omni-Path's attributes share numbers with InfiniBand's, but not layouts. */
static const struct fs_ib_attribute *attribute_of(const uint8_t *mad)
{
	if (FS_IB_GET(mad, Header, BaseVersion) != 1)
		return NULL;
	return fs_ib_attribute(FS_IB_GET(mad, Header, MgmtClass),
			       FS_IB_GET(mad, Header, AttributeID));
}

static void name_or_code(struct fs_out *out, const char *name, const char *what, unsigned code)
{
	if (name)
		fs_out_str(out, name);
	else
		fs_out_printf(out, "%s 0x%x", what, code);
}

void fs_management_brief(struct fs_out *out, const struct fs_packet *packet)
{
	const uint8_t *mad = packet->payload.data;
	const struct fs_ib_attribute *attribute = attribute_of(mad);
	unsigned mgmt_class = FS_IB_GET(mad, Header, MgmtClass);
	unsigned method = FS_IB_GET(mad, Header, Method), status = FS_IB_GET(mad, Header, Status);
	struct fs_cm_message message;

	if (fs_cm_parse(&message, packet)) {
		cm_brief(out, &message);
		return;
	}
	name_or_code(out, fs_ib_class_name(mgmt_class), "class", mgmt_class);
	fs_out_char(out, ' ');
	name_or_code(out, fs_ib_method_name(method), "method", method);
	fs_out_char(out, ' ');
	name_or_code(out, attribute ? attribute->name : NULL, "attribute",
		     FS_IB_GET(mad, Header, AttributeID));
	if (mgmt_class == FS_CLASS_DIRECTED_SMP)
		status &= 0x7fff; /* the top bit is the direction */
	if (status)
		fs_out_printf(out, " status 0x%04x %s", status, fs_ib_status_name(status));
}

static void table_field(struct fs_fields *f, const struct fs_ib_field *field, const uint8_t *data)
{
	const uint8_t *bytes = data + field->bits.offset / 8;
	int size = field->bits.width / 8;
	char text[FS_MAD_SIZE + 1];

	switch (field->format) {
	case FS_IB_GID:
		gid_field(f, field->name, bytes);
		break;
	case FS_IB_TEXT:
		snprintf(text, sizeof(text), "%.*s", size, (const char *)bytes);
		fs_fields_string(f, field->name, text);
		break;
	case FS_IB_BYTES:
		fs_fields_bytes(f, field->name, bytes, size);
		break;
	case FS_IB_KEY:
		fs_fields_string(f, field->name, fs_bits_get(data, field->bits) ? "set" : "0");
		break;
	case FS_IB_HEX:
		fs_fields_hex(f, field->name, fs_bits_get(data, field->bits),
			      (field->bits.width + 3) / 4);
		break;
	default:
		fs_fields_number(f, field->name, fs_bits_get(data, field->bits));
	}
}

static void table_fields(struct fs_fields *f, const struct fs_ib_layout *layout,
			 struct fs_payload mad, size_t offset)
{
	for (size_t i = 0; layout && i < layout->count; i++) {
		struct fs_bits bits = layout->fields[i].bits;

		if (offset * 8 + bits.offset + bits.width <= (size_t)mad.captured * 8)
			table_field(f, &layout->fields[i], mad.data + offset);
	}
}

void fs_management_fields(struct fs_fields *f, const struct fs_packet *packet)
{
	struct fs_payload mad = packet->payload;
	const struct fs_ib_attribute *attribute = attribute_of(mad.data);
	unsigned mgmt_class = FS_IB_GET(mad.data, Header, MgmtClass);
	bool starts_attribute = true;
	struct fs_cm_message message;

	fs_fields_begin(f, "mad");
	table_fields(f, &fs_ib_Header, mad, 0);
	if (mgmt_class == FS_CLASS_SMP)
		table_fields(f, &fs_ib_Smp, mad, 0);
	if (mgmt_class == FS_CLASS_DIRECTED_SMP)
		table_fields(f, &fs_ib_DirectedSmp, mad, 0);
	if (mgmt_class == FS_CLASS_SA && mad.captured >= FS_SA_DATA) {
		table_fields(f, &fs_ib_Rmpp, mad, 0);
		table_fields(f, &fs_ib_Sa, mad, 0);
		/* Of a table in several packets, only the first data segment starts a record. */
		starts_attribute = !(FS_IB_GET(mad.data, Rmpp, RMPPFlags) & 1) ||
				   (FS_IB_GET(mad.data, Rmpp, RMPPType) == 1 &&
				    FS_IB_GET(mad.data, Rmpp, SegmentNumber) == 1);
	}
	fs_fields_end(f);
	if (fs_cm_parse(&message, packet)) {
		cm_fields(f, &message);
	} else if (attribute && starts_attribute) {
		fs_fields_begin(f, "attribute");
		fs_fields_string(f, "name", attribute->name);
		table_fields(f, attribute->layout, mad, fs_ib_data_offset(mgmt_class));
		fs_fields_end(f);
	}
}
