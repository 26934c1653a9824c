#include "decode/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "util/scan.h"

struct fs_address_text fs_address_text(const struct fs_address *address)
{
	unsigned lid = address->bytes[14] << 8 | address->bytes[15];
	struct fs_address as_lid = fs_address_of_lid(lid);
	struct fs_address as_ipv4 = fs_address_of_ipv4(address->bytes + 12);
	struct fs_address_text result = { "" };

	if (fs_address_equal(address, &as_lid))
		snprintf(result.text, sizeof(result.text), "lid:%u", lid);
	else if (fs_address_equal(address, &as_ipv4))
		inet_ntop(AF_INET, address->bytes + 12, result.text, sizeof(result.text));
	else
		inet_ntop(AF_INET6, address->bytes, result.text, sizeof(result.text));
	return result;
}

bool fs_address_parse(struct fs_address *address, const char *text)
{
	struct fs_address_text bare;
	uint8_t ipv4[4];
	uint64_t lid;

	if (inet_pton(AF_INET, text, ipv4) == 1) {
		*address = fs_address_of_ipv4(ipv4);
		return true;
	}
	if (sscanf(text, "[%47[^]]]", bare.text) == 1)
		return inet_pton(AF_INET6, bare.text, address->bytes) == 1;
	if (inet_pton(AF_INET6, text, address->bytes) == 1)
		return true;
	fs_scan_words(&text, "lid:");
	if (!fs_parse_number(text, UINT16_MAX, &lid))
		return false;
	*address = fs_address_of_lid(lid);
	return true;
}
