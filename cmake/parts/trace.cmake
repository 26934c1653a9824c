fs_part(CONNS PACKAGES libmnl
	FILES src/conns/host.c src/conns/kernel.c src/cli/cmd_conns.c tests/unit/test_conns.c)
fs_part(TRACE FILES src/cli/cmd_trace.c tests/unit/test_trace*.c)
if(NOT FS_WITH_TRACE)
	return()
endif()

# Only the headers: the tracer finds the libraries in the program that it is loaded into.
pkg_check_modules(VERBS REQUIRED libibverbs librdmacm)
file(GLOB tracer_logic CONFIGURE_DEPENDS trace/*.c)
file(GLOB tracer_hooks CONFIGURE_DEPENDS trace/hooks_*.c)
list(REMOVE_ITEM tracer_logic ${tracer_hooks})
add_library(tracer_objects OBJECT ${tracer_logic}
	src/conns/conn.c src/conns/settings.c src/conns/tally.c
	src/decode/cm_reject.c src/decode/dump.c src/decode/rpcrdma.c
	src/emit/escape.c src/emit/json.c src/emit/out.c)
target_include_directories(tracer_objects PUBLIC trace ${VERBS_INCLUDE_DIRS})
# In every build type: dlsym() needs its tail calls, and the data path its inlining.
target_compile_options(tracer_objects PUBLIC -O2)

add_library(fabscope-trace SHARED ${tracer_hooks})
target_link_libraries(fabscope-trace PRIVATE tracer_objects Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(fabscope-trace PRIVATE -Wl,-z,defs -Wl,-z,nodelete -Wl,-Bsymbolic-functions
	-Wl,--version-script=${PROJECT_SOURCE_DIR}/trace/exports.map)
add_dependencies(fabscope fabscope-trace)

file(RELATIVE_PATH tracer_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
string(APPEND FS_DEFINES "#define FS_TRACE_LIBRARY \"libfabscope-trace.so\"\n"
	"#define FS_TRACE_LIBRARY_FOLDER \"${tracer_folder}\"\n")
install(TARGETS fabscope-trace LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES include/fabscope/debug.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fabscope)

if(NOT FS_TESTS)
	return()
endif()

# The unit test takes the tracer's logic without its hooks, so that it can have the sanitizers.
list(FILTER FS_UNIT_TESTS EXCLUDE REGEX "/test_trace\\.c$")
add_executable(test_trace tests/unit/test_trace.c ${tracer_logic})
set_target_properties(test_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
target_include_directories(test_trace PRIVATE trace ${VERBS_INCLUDE_DIRS})
target_link_libraries(test_trace PRIVATE core PkgConfig::CMOCKA)
add_test(NAME test_trace COMMAND test_trace)

if(NOT FS_SANITIZE)
	add_executable(rdma_cases tests/trace/rdma_cases.c)
	target_link_libraries(rdma_cases PRIVATE ${VERBS_LINK_LIBRARIES} Threads::Threads)
	add_executable(rdma_cases_dlopen tests/trace/rdma_cases.c)
	target_compile_definitions(rdma_cases_dlopen PRIVATE LOAD_AT_RUN_TIME)
	target_link_libraries(rdma_cases_dlopen PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
	add_library(fake_verbs SHARED tests/trace/fake_verbs.c)
	target_include_directories(fake_verbs PRIVATE trace ${VERBS_INCLUDE_DIRS})
	target_link_options(fake_verbs PRIVATE
		-Wl,--version-script=${PROJECT_SOURCE_DIR}/tests/trace/fake_verbs.map)
	add_executable(fake_job tests/trace/fake_job.c)
	target_link_libraries(fake_job PRIVATE fake_verbs)
	add_library(fake_netlink MODULE tests/trace/fake_netlink.c)
	add_executable(debug_macros tests/trace/debug_macros.c)
	target_compile_definitions(debug_macros PRIVATE FABSCOPE_DEBUG)
	target_link_libraries(debug_macros PRIVATE fabscope-trace)
	add_executable(trace_cost bench/trace_cost.c)
	target_link_libraries(trace_cost PRIVATE tracer_objects Threads::Threads)
endif()
