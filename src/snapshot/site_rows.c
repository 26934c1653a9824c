#include "snapshot/site_rows.h"

#include "model/field_rows.h"

#define RECORD struct fs_saved_hosts
static const struct fs_field hosts_fields[] = { FIELD(lines, STRUCTURE, WHOLE) };
SCHEMA(hosts);
#undef RECORD

#define RECORD struct fs_saved_origin
static const struct fs_field host_file_fields[] = { FIELD(file, NAME, WHOLE) };
SCHEMA(host_file);
#undef RECORD
