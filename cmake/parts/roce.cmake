fs_part(ROCE PACKAGES jansson libmnl FILES src/source/ethernet/*.c src/source/ethernet/snmp/*.c src/source/ethernet/host/*.c src/source/ethernet/sonic/*.c src/check/rules/roce/*.c)
