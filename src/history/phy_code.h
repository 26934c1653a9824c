/*
 * A figure of the physical layer in two bytes, as the history keeps it: a rate to two digits, and
 * any other to a tenth. A greater figure has a greater code.
 */
#pragma once

#include "model/phy.h"

typedef uint16_t fs_phy_code;
enum { FS_PHY_NO_CODE = 0 }; /* stands for NAN */

fs_phy_code fs_phy_encode(enum fs_phy_figure id, double value);
double fs_phy_decode(enum fs_phy_figure id, fs_phy_code code);
