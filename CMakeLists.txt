cmake_minimum_required(VERSION 3.20)
project(fabscope VERSION 1.0.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")

option(FS_WERROR "Treat compiler warnings as errors" OFF)
option(FS_TESTS "Build the tests and the benchmarks" OFF)
option(FS_OPTIONAL_PARTS "The default of each FS_WITH_* option" ON)
option(FS_STATIC "Link the program statically; needs FS_OPTIONAL_PARTS=OFF" OFF)
set(FS_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/functions.cmake)
if(FS_STATIC)
	set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
	# What the archives need in turn. Debian has no static form of all that pkg-config would list.
	set(FS_STATIC_LIBRARIES "-licuuc -licudata -lstdc++ -lnettle -llzma -lbz2 -lz -lm"
		CACHE STRING "What libxml2.a and libarchive.a need")
	string(APPEND CMAKE_C_STANDARD_LIBRARIES " ${FS_STATIC_LIBRARIES}")
endif()
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CORE REQUIRED IMPORTED_TARGET libxml-2.0 libarchive libzstd zlib)
find_library(CSV_LIBRARY csv REQUIRED)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
	-Wno-missing-field-initializers -Wno-format-nonliteral $<$<BOOL:${FS_WERROR}>:-Werror>)
include_directories(src include ${PROJECT_BINARY_DIR}/generated)

# The program and its tests take the sanitizers; libraries preloaded into other programs cannot.
add_library(sanitizers INTERFACE)
if(FS_SANITIZE)
	target_compile_options(sanitizers INTERFACE -fsanitize=${FS_SANITIZE}
		-fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
	target_link_options(sanitizers INTERFACE -fsanitize=${FS_SANITIZE})
endif()

add_library(core STATIC)
target_link_libraries(core PUBLIC PkgConfig::CORE ${CSV_LIBRARY} Threads::Threads m sanitizers)
add_executable(fabscope)
target_link_libraries(fabscope PRIVATE core)
if(FS_STATIC)
	target_link_options(fabscope PRIVATE -static -s)
endif()

add_library(library SHARED)
set(symbols ${PROJECT_SOURCE_DIR}/src/api/symbols.map)
set_target_properties(library PROPERTIES OUTPUT_NAME fabscope EXPORT_NAME fabscope
	VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
	C_VISIBILITY_PRESET default LINK_DEPENDS ${symbols})
target_include_directories(library INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(library PRIVATE core)
target_link_options(library PRIVATE -Wl,--version-script=${symbols} -Wl,--as-needed)

file(GLOB_RECURSE FS_SOURCES CONFIGURE_DEPENDS src/*.c)
file(GLOB FS_UNIT_TESTS CONFIGURE_DEPENDS tests/unit/test_*.c)
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part ${parts})
	include(${part})
endforeach()

if(NOT FS_PARTS)
	set(FS_PARTS " none")
endif()
fs_registry(commands src/cli/cmd_)
fs_registry(readers src/source/read_)
fs_registry(checks src/analysis/check_)
file(CONFIGURE OUTPUT generated/config.h CONTENT
	"#pragma once\n#define FS_VERSION \"${PROJECT_VERSION}\"\n#define FS_PARTS \"${FS_PARTS}\"\n${FS_DEFINES}")

foreach(source ${FS_SOURCES})
	if(source MATCHES "/src/(cli|tui)/[^/]*$")
		target_sources(fabscope PRIVATE ${source})
	elseif(source MATCHES "/src/api/[^/]*$")
		target_sources(library PRIVATE ${source})
	else()
		target_sources(core PRIVATE ${source})
	endif()
endforeach()

include(cmake/install.cmake)

if(FS_TESTS)
	enable_testing()
	pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
	foreach(source ${FS_UNIT_TESTS})
		get_filename_component(name ${source} NAME_WE)
		add_executable(${name} ${source})
		set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
		target_link_libraries(${name} PRIVATE core PkgConfig::CMOCKA)
		add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
	endforeach()
endif()
