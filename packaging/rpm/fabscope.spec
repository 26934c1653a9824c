%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}

Name: fabscope
Version: 1.0.0
Release: 1%{?dist}
Summary: Find what is wrong with an InfiniBand or Omni-Path fabric
License: BSD-3-Clause AND ISC AND MIT
Source0: %{name}-%{version}.tar.gz

BuildRequires: cmake >= 3.20, gcc, make, scdoc, libcsv-devel, systemd-rpm-macros
BuildRequires: pkgconfig(libarchive), pkgconfig(libxml-2.0), pkgconfig(libzstd), pkgconfig(zlib)
BuildRequires: pkgconfig(libibmad), pkgconfig(libibumad), pkgconfig(libibverbs), pkgconfig(librdmacm)
BuildRequires: pkgconfig(libedit), pkgconfig(libevent), pkgconfig(ncursesw), pkgconfig(sqlite3)
BuildRequires: pkgconfig(jansson), pkgconfig(libmnl), pkgconfig(libpcap), pkgconfig(nettle)

%description
fabscope checks the links, counters, routes and cabling of a live or saved
fabric, and says what is wrong, where, and what to do. It also keeps a history
of counters, decodes RDMA captures and traces RDMA programs.
Its service, fabscope-perfmgr, is neither enabled nor started on installation.

%package libs
Summary: Library to load and check InfiniBand and Omni-Path fabrics

%description libs
libfabscope loads or sweeps a fabric, walks it, and gives fabscope's findings.

%package devel
Summary: Development files for libfabscope
Requires: %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
Headers, manual pages, and pkg-config and CMake files for libfabscope.

%prep
%setup -q

%build
cmake -S . -B rpm-build -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="%{optflags}" \
	-DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib} -DFS_UNIT_DIR=%{_unitdir}
cmake --build rpm-build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install rpm-build

%post
# The history is for its owner and group, also while the daemon is not running.
if [ -d /var/lib/fabscope ]; then
	chmod o-rwx /var/lib/fabscope || :
fi

%preun
%{?systemd_preun:%systemd_preun fabscope-perfmgr.service}
# The macros take no pattern for the instances of a template.
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
	systemctl stop 'fabscope-perfmgr@*.service' || :
fi

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart fabscope-perfmgr.service}
if [ "$1" -ge 1 ] && [ -d /run/systemd/system ]; then
	systemctl try-restart 'fabscope-perfmgr@*.service' || :
fi

%files
%license LICENSE
%dir %{_sysconfdir}/fabscope
%config(noreplace) %{_sysconfdir}/fabscope/perfmgr.conf
%{_bindir}/fabscope
%{_libdir}/libfabscope-trace.so
%{_libexecdir}/fabscope
%{_unitdir}/fabscope-perfmgr.service
%{_unitdir}/fabscope-perfmgr@.service
%{_datadir}/bash-completion/completions/fabscope
%{_datadir}/zsh/site-functions/_fabscope
%{_datadir}/fabscope
%{_docdir}/fabscope
%{_mandir}/man1/*
%{_mandir}/man7/*

%files libs
%license LICENSE
%{_libdir}/libfabscope.so.*

%files devel
%{_includedir}/fabscope
%{_libdir}/libfabscope.so
%{_libdir}/cmake/fabscope
%{_libdir}/pkgconfig/fabscope.pc
%{_mandir}/man3/*

%changelog
* Fri Dec 25 2026 The fabscope authors <maintainers@fabscope.example> - 1.0.0-1
- First release.
