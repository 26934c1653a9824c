# Where the program looks for check.conf and perfmgr.conf.
string(APPEND FS_DEFINES "#define FS_CONFIG_DIR \"${CMAKE_INSTALL_FULL_SYSCONFDIR}/fabscope\"\n")
