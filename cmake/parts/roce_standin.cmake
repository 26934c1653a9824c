# Answers for Ethernet drivers in the tests.
if(FS_TESTS AND FS_WITH_ROCE)
	add_library(nic-standin MODULE tests/lab/nic_standin.c)
	target_link_libraries(nic-standin PRIVATE PkgConfig::ROCE ${CMAKE_DL_LIBS})
endif()
