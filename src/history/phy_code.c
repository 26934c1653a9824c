#include "history/phy_code.h"

#include <math.h>

/* A rate has two digits in its low byte, and their exponent plus BIAS in its high one. */
enum { ZERO = 1, BIAS = 40, LINEAR_ZERO = 32768 };

fs_phy_code fs_phy_encode(enum fs_phy_figure id, double value)
{
	if (!isfinite(value))
		return FS_PHY_NO_CODE;
	if (!fs_phy_figures[id].is_logarithmic)
		return (fs_phy_code)fmin(fmax(round(10 * value) + LINEAR_ZERO, 1), UINT16_MAX);
	if (value < 1e-30)
		return ZERO;
	value = fmin(value, 1e30);
	int exponent = (int)floor(log10(value)) - 1;
	long digits = lround(value * pow(10, -exponent));

	if (digits >= 100) {
		digits = 10;
		exponent++;
	}
	return (exponent + BIAS) << 8 | digits;
}

double fs_phy_decode(enum fs_phy_figure id, fs_phy_code code)
{
	if (code == FS_PHY_NO_CODE)
		return NAN;
	if (!fs_phy_figures[id].is_logarithmic)
		return (code - LINEAR_ZERO) / 10.0;
	/* Powers of ten above 1 are exact, so dividing gives the double nearest to the decimal. */
	return code == ZERO ? 0 : (code & 0xff) / pow(10, BIAS - (code >> 8));
}
