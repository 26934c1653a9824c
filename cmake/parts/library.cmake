if(NOT FS_TESTS)
	return()
endif()

# These two see only the shared library, as its users do.
add_executable(check_fabric examples/check_fabric.c)
target_link_libraries(check_fabric PRIVATE library sanitizers)

list(FILTER FS_UNIT_TESTS EXCLUDE REGEX "/test_library\\.c$")
add_executable(test_library tests/unit/test_library.c)
set_target_properties(test_library PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
target_link_libraries(test_library PRIVATE library sanitizers PkgConfig::CMOCKA)
add_test(NAME test_library COMMAND test_library WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
