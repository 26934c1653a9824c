#include "perfmgr/figures.h"

#include <stdio.h>

#include "emit/escape.h"

struct fs_figure fs_figure_rate(double bytes_per_second)
{
	const char *prefix = " kMGTPE";
	struct fs_figure figure = { "-" };

	for (; bytes_per_second >= 999.5 && prefix[1]; prefix++)
		bytes_per_second /= 1000;
	if (bytes_per_second >= 0)
		snprintf(figure.text, sizeof(figure.text), "%.*f %.*sB/s",
			 bytes_per_second < 99.95 && *prefix != ' ', bytes_per_second,
			 *prefix != ' ', prefix);
	return figure;
}

struct fs_figure fs_figure_share(double share)
{
	struct fs_figure figure = { "-" };

	if (share >= 0)
		snprintf(figure.text, sizeof(figure.text), "%.0f%%", 100 * share);
	return figure;
}

struct fs_figure fs_figure_span(uint64_t ms)
{
	struct fs_figure figure;
	double seconds = ms / 1e3;

	if (seconds < 120)
		snprintf(figure.text, sizeof(figure.text), "%.1f s", seconds);
	else if (seconds < 2 * 3600)
		snprintf(figure.text, sizeof(figure.text), "%.0f min", seconds / 60);
	else
		snprintf(figure.text, sizeof(figure.text), "%.1f h", seconds / 3600);
	return figure;
}

const char *fs_figure_heading(enum fs_phy_figure id)
{
	static const char *const headings[FS_PHY_FIGURES] = {
		[FS_FIGURE_RAW_BER] = "RAW",
		[FS_FIGURE_EFFECTIVE_BER] = "EFFECTIVE",
		[FS_FIGURE_SYMBOL_BER] = "SYMBOL",
		[FS_FIGURE_HIGHEST_BIN] = "BIN",
		[FS_FIGURE_RESENT] = "RESENT",
		[FS_FIGURE_RX_POWER] = "LIGHT",
		[FS_FIGURE_MODULE_TEMPERATURE] = "MODULE",
	};

	return headings[id];
}

static bool is_trouble(const struct fs_count *count)
{
	return (count->value || count->saturated) && fs_counter_is_error(count->id);
}

bool fs_is_troubled(const struct fs_counters *growth)
{
	fs_for_each_count(count, growth)
		if (is_trouble(&count))
			return true;
	return false;
}

void fs_out_errors(struct fs_out *out, const struct fs_counters *growth)
{
	const char *separator = "";

	fs_for_each_count(count, growth) {
		if (!is_trouble(&count))
			continue;
		fs_out_str(out, separator);
		fs_out_str(out, fs_counter_info[count.id].key);
		fs_out_str(out, count.saturated ? ">=" : "=");
		fs_out_decimal(out, count.value, 0);
		separator = " ";
	}
}

void fs_out_name(struct fs_out *out, const char *name, size_t width)
{
	for (; *name && width; width--) {
		size_t length = fs_printable_length(name);

		fs_out_bytes(out, length ? name : "?", length ?: 1);
		name += length ?: 1;
	}
	fs_out_repeat(out, ' ', width);
}
