#include "model/link.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const uint8_t lanes_by_bit[] = { 1, 2, 3, 4, 8, 12 };
static const uint16_t mtu_by_code[] = { 0, 256, 512, 1024, 2048, 4096, 8192, 10240 };

/* The number of the only bit that is set, or a number beyond every table. */
static unsigned only_bit(unsigned mask)
{
	return mask && !(mask & (mask - 1)) ? __builtin_ctz(mask) : 32;
}

unsigned fs_width_lanes(unsigned width)
{
	return only_bit(width) < FS_COUNT(lanes_by_bit) ? lanes_by_bit[only_bit(width)] : 0;
}

unsigned fs_width_of_lanes(unsigned lanes)
{
	for (unsigned bit = 0; bit < FS_COUNT(lanes_by_bit); bit++)
		if (lanes_by_bit[bit] == lanes)
			return 1U << bit;
	return 0;
}

static struct fs_lane_speed speed_of(unsigned technology, unsigned speed)
{
	const struct fs_technology_info *info = fs_technology(technology);
	unsigned bit = only_bit(speed);

	return bit < info->speed_count ? info->speeds[bit] : (struct fs_lane_speed){ 0 };
}

const char *fs_speed_name(unsigned technology, unsigned speed)
{
	return speed_of(technology, speed).name;
}

unsigned fs_speed_of_name(const char *name, size_t length)
{
	const struct fs_technology_info *ib = fs_technology(FS_INFINIBAND);

	for (unsigned bit = 0; bit < ib->speed_count; bit++)
		if (strlen(ib->speeds[bit].name) == length &&
		    !strncasecmp(name, ib->speeds[bit].name, length))
			return 1U << bit;
	return 0;
}

unsigned fs_speed_of_mbps(unsigned technology, uint64_t mbps)
{
	const struct fs_technology_info *info = fs_technology(technology);

	for (unsigned bit = 0; bit < info->speed_count; bit++)
		if ((uint64_t)llround(info->speeds[bit].data_gbps * 1000) == mbps)
			return 1U << bit;
	return 0;
}

double fs_lane_data_gbps(unsigned technology, unsigned speed)
{
	return speed_of(technology, speed).data_gbps;
}

double fs_lane_signal_gbps(unsigned technology, unsigned speed)
{
	return speed_of(technology, speed).signal_gbps;
}

struct fs_rate_name fs_rate_name(unsigned technology, unsigned width, unsigned speed)
{
	struct fs_rate_name name = { "unknown rate" };
	const char *speed_name = fs_speed_name(technology, speed);
	size_t used;

	if (!width && !speed)
		return name;
	if (fs_technology(technology)->rates_whole_links)
		used = 0;
	else if (fs_width_lanes(width))
		used = snprintf(name.text, sizeof(name.text), "%ux ", fs_width_lanes(width));
	else
		used = snprintf(name.text, sizeof(name.text), "width 0x%x ", width);
	if (speed_name || !speed)
		snprintf(name.text + used, sizeof(name.text) - used, "%s",
			 speed ? speed_name : "unknown speed");
	else
		snprintf(name.text + used, sizeof(name.text) - used, "speed 0x%x", speed);
	return name;
}

unsigned fs_width_from_ib(unsigned link_width)
{
	static const uint8_t widths[] = { FS_1X, FS_4X, FS_8X, FS_12X, FS_2X };
	unsigned mask = 0;

	for (unsigned bit = 0; bit < FS_COUNT(widths); bit++)
		mask |= link_width >> bit & 1 ? widths[bit] : 0;
	return mask;
}

unsigned fs_speed_from_ib(unsigned link_speed, unsigned extended)
{
	return (link_speed & 7) | (extended & 15) * FS_FDR;
}

unsigned fs_speed_from_ib_extended2(unsigned extended2)
{
	return extended2 & 1 ? FS_XDR : 0;
}

unsigned fs_vls_from_ib(unsigned code)
{
	return code >= 1 && code <= 5 ? FS_MIN(1U << (code - 1), 15) : 0;
}

unsigned fs_mtu_bytes(unsigned code)
{
	return code < FS_COUNT(mtu_by_code) ? mtu_by_code[code] : 0;
}

unsigned fs_mtu_code(unsigned bytes)
{
	for (unsigned code = 1; code < FS_COUNT(mtu_by_code); code++)
		if (mtu_by_code[code] == bytes)
			return code;
	return 0;
}
