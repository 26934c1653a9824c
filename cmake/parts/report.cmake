fs_registry(reports src/report/report_)
