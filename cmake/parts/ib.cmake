# Management packets go through libibumad; libibmad lays out the attributes that `counters` prints.
pkg_check_modules(MAD REQUIRED IMPORTED_TARGET libibumad libibmad)
target_link_libraries(core PUBLIC PkgConfig::MAD)
