fs_registry(reports src/report/kinds/ ${FS_SOURCES})
