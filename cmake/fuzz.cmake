# One program holds all the targets. scripts/fuzz links libFuzzer in place of replay.c.
if(FS_WITH_DECODE AND FS_WITH_DAEMON AND FS_WITH_CONNS)
	file(GLOB targets CONFIGURE_DEPENDS tests/fuzz/target_*.c)
	fs_registry(fuzz_targets tests/fuzz/target_ ${targets})
	add_executable(fuzz tests/fuzz/fuzz.c ${targets})
	target_link_libraries(fuzz PRIVATE core)
	if(FS_SANITIZE MATCHES fuzzer)
		# Loops over empty arrays add 0 to NULL, which is harmless but which clang reports.
		target_compile_options(sanitizers INTERFACE -fno-sanitize=pointer-overflow)
		target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
	else()
		target_sources(fuzz PRIVATE tests/fuzz/replay.c)
	endif()
endif()
