# A short front to CMake. Pass CMake options in OPTIONS, e.g. OPTIONS=-DFS_WITH_TOP=OFF.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# Many tests wait out timeouts, so two more workers than cores keep the cores busy.
PYTEST = /usr/bin/python3 -m pytest -q -n $(shell expr $(JOBS) + 2)
# The tests that sanitizers cannot run, or run with smaller samples or without a limit on memory.
PLAIN = plain_build or limits or abuse or check_unused or whatif_points or differential or opa_oracle or report_edited
CHECKED = -DFS_TESTS=ON -DFS_WERROR=ON

# $(call build,FOLDER,OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) $(OPTIONS) && cmake --build $(1) -j $(JOBS)

.PHONY: all demo test test-tools races soak fuzz lint score bench promises install uninstall static deb rpm portability clean

all:
	$(call build,build)

demo:
	scripts/install-packages build
	$(call build,build)
	build/fabscope check examples/faulty-fabric; test $$? -eq 2

test-tools:
	scripts/install-packages all
	scripts/unpack-peers
	$(call build,build,$(CHECKED))

test: test-tools
	$(call build,build/asan,$(CHECKED) -DFS_SANITIZE=address$(comma)undefined)
	ctest --test-dir build -j $(JOBS) --output-on-failure
	ctest --test-dir build/asan -j $(JOBS) --output-on-failure
	FS_BUILD=build/asan $(PYTEST) -m 'not plain_build'
	$(PYTEST) $(if $(FS_SLOW),,-k '$(PLAIN)')

races: test-tools
	$(call build,build/tsan,$(CHECKED) -DFS_SANITIZE=thread)
	ctest --test-dir build/tsan -j $(JOBS) --output-on-failure
	FS_BUILD=build/tsan $(PYTEST) -m 'not plain_build' -k 'check_generated or perfmgr or console or history or page or site_live'

soak: test-tools
	FS_SOAK_EVENTS=2000 /usr/bin/python3 -m pytest -q -s tests/cmd/test_soak.py

fuzz: test-tools
	scripts/install-packages extra/fuzz
	scripts/fuzz

lint: test-tools
	scripts/lint

score: test-tools
	status=0; tests/lab/score $(SCORE) || status=1; tests/lab/phy-score $(PHY) || status=1; \
		tests/lab/roce-score $(ROCE) || status=1; \
		tests/lab/host-score $(HOSTS) || status=1; \
		tests/lab/incidents $(INCIDENTS) && exit $$status

bench: test-tools
	bench/run $(ONLY)

promises: test-tools
	FS_PROMISE=1 /usr/bin/python3 -m pytest -q tests/cmd/test_promises.py

install:
	$(call build,build,-DCMAKE_INSTALL_PREFIX='$(PREFIX)')
	umask 022 && DESTDIR='$(DESTDIR)' cmake --install build

# Removes what the latest `make install` put there, but for the configuration.
uninstall:
	@grep -qsxF '$(abspath $(PREFIX)/bin/fabscope)' build/install_manifest.txt || \
		{ echo 'The latest `make install` from this folder was not to $(PREFIX): give its PREFIX.' >&2; false; }
	sed 's|^|$(DESTDIR)|' build/install_manifest.txt | xargs -d '\n' rm -f

static:
	scripts/install-packages build extra/static
	cmake -S . -B build/static -G Ninja --log-level=WARNING -DFS_STATIC=ON -DFS_OPTIONAL_PARTS=OFF $(OPTIONS)
	cmake --build build/static -j $(JOBS) --target fabscope

deb:
	scripts/install-packages build extra/deb
	packaging/build deb

rpm:
	packaging/build rpm

portability: test-tools
	scripts/install-packages extra/portability
	CC=clang $(call build,build/clang,$(CHECKED))
	$(call build,build/bare,$(CHECKED) -DFS_OPTIONAL_PARTS=OFF)
	ctest --test-dir build/bare -j $(JOBS) --output-on-failure
	scripts/test-rhel8
	scripts/test-arm64

clean:
	rm -rf build

comma := ,
