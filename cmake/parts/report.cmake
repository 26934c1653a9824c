fs_registry(reports src/report/report_ ${FS_SOURCES})
