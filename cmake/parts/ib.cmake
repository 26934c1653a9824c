# Management packets go through libibumad; libibmad lays out the attributes that `counters` prints.
pkg_check_modules(MAD REQUIRED IMPORTED_TARGET libibumad libibmad)
target_link_libraries(core PUBLIC PkgConfig::MAD)

if(FS_TESTS)
	add_library(hardware MODULE tests/lab/hardware.c tests/lab/hardware_devices.c tests/lab/hardware_layout.c
		tests/lab/hardware_registers.c src/wire/ib_mad.c)
	target_link_libraries(hardware PRIVATE PkgConfig::MAD Threads::Threads m ${CMAKE_DL_LIBS})
	add_library(hardware-sim MODULE tests/lab/hardware_sim.c src/wire/ib_mad.c)
	target_compile_options(hardware-sim PRIVATE -U_FORTIFY_SOURCE) # it defines read()
	target_link_libraries(hardware-sim PRIVATE ${CMAKE_DL_LIBS})
	add_library(planes MODULE tests/lab/planes.c src/wire/ib_mad.c)
	target_link_libraries(planes PRIVATE PkgConfig::MAD Threads::Threads ${CMAKE_DL_LIBS})
	add_dependencies(hardware hardware-sim planes)
	add_executable(replay tests/lab/replay.c)
	target_link_libraries(replay PRIVATE PkgConfig::MAD)
endif()
