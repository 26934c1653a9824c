# A short front to CMake. Pass CMake options in OPTIONS, e.g. OPTIONS=-DFS_WITH_TOP=OFF.
JOBS ?= $(shell nproc)
PYTEST = /usr/bin/python3 -m pytest -q -n $(JOBS)
CHECKED = -DFS_TESTS=ON -DFS_WERROR=ON

# $(call build,FOLDER,OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) $(OPTIONS) && cmake --build $(1) -j $(JOBS)

.PHONY: all demo test test-tools lint bench clean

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
	$(PYTEST)

lint: test-tools
	scripts/lint

bench: test-tools
	bench/run $(ONLY)

clean:
	rm -rf build

comma := ,
-include packaging/targets.mk
