if(FS_TESTS AND NOT FS_SANITIZE)
	add_executable(route_engine bench/route_engine.c)
	target_link_libraries(route_engine PRIVATE core)
endif()

if(FS_TESTS AND NOT FS_SANITIZE)
	add_library(failing-malloc MODULE tests/lab/failing_malloc.c)
	target_link_libraries(failing-malloc PRIVATE ${CMAKE_DL_LIBS})
endif()
