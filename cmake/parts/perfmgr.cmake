# The counter store, the daemon and their clients. Without SQLite none of them is built.
fs_part(HISTORY PACKAGES sqlite3 FILES src/history/store*.c src/source/state_dir*.c
	src/check/open_alarms.c src/export/alarm_hosts.c src/query/events*.c src/perfmgr/*.c src/perfmgr/alarms/*.c
	src/explain/past.c src/link/trend.c src/cli/cmd_history.c src/repair/*.c src/cli/cmd_repair.c
	tests/unit/test_store*.c tests/unit/test_alarms.c tests/unit/test_metrics.c
	tests/unit/test_outbox.c tests/unit/test_timeline.c tests/fuzz/target_store.c)
fs_part(DAEMON PACKAGES libevent NEEDS HISTORY FILES src/perfmgr/daemon/*.c src/cli/cmd_perfmgr.c
	src/cli/cmd_console.c)
fs_part(CONSOLE PACKAGES libedit NEEDS DAEMON FILES src/tui/prompt.c)
fs_part(TOP PACKAGES ncursesw NEEDS HISTORY FILES src/tui/top*.c src/cli/cmd_top.c)

if(FS_TESTS AND FS_WITH_HISTORY)
	add_executable(busy-history bench/busy_history.c)
	target_link_libraries(busy-history PRIVATE core)
	add_executable(phy-history EXCLUDE_FROM_ALL bench/phy_history.c)
	target_link_libraries(phy-history PRIVATE core)
	add_library(hold-mad MODULE tests/lab/hold_mad.c)
	target_link_libraries(hold-mad PRIVATE PkgConfig::MAD ${CMAKE_DL_LIBS})
	add_library(jumping-clock MODULE tests/lab/jumping_clock.c)
endif()
