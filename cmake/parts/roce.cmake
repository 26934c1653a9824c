fs_part(ROCE PACKAGES jansson libmnl FILES src/source/ethernet/*.c src/check/rules/roce/*.c)
