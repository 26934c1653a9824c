# What tests/lab/opa-run preloads in the place of libibumad's device calls.
if(FS_TESTS)
	add_library(opa-standin MODULE tests/lab/opa_standin/preload.c)
	set_target_properties(opa-standin PROPERTIES C_VISIBILITY_PRESET default)
endif()
