# What tests/lab/opa-run preloads in the place of libibumad's device calls.
if(FS_TESTS)
	add_library(opa-standin MODULE tests/lab/opa_standin/preload.c)
	set_target_properties(opa-standin PROPERTIES C_VISIBILITY_PRESET default)
endif()

# The vendor's headers exist only for x86-64. They are compared with ours, and never linked.
find_path(OPAMGT_HEADERS iba/stl_sa_types.h PATH_SUFFIXES opamgt
	HINTS ${PROJECT_SOURCE_DIR}/build/peers/usr/include)
set(header_test ${PROJECT_SOURCE_DIR}/tests/unit/test_opa_headers.c)
if(OPAMGT_HEADERS)
	set_source_files_properties(${header_test} PROPERTIES COMPILE_OPTIONS
		"-isystem${OPAMGT_HEADERS};-DIB_STACK_OPENIB")
else()
	list(REMOVE_ITEM FS_UNIT_TESTS ${header_test})
endif()
