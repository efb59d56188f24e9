# Short ways into the CMake build. Everything that they make goes under build/.
MAKEFLAGS += --no-print-directory
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
# make test REQUIRE_GPU=1 fails where it would skip a GPU test.
REQUIRE_GPU ?= $(ONEFOLD_REQUIRE_GPU)
CTEST = ONEFOLD_REQUIRE_GPU=$(REQUIRE_GPU) ctest -j$(JOBS) --output-on-failure
FUZZ_SECONDS ?= 60
SEED ?= 1
# Where scripts/setup puts Python's packages if the system lacks them.
export PATH := $(CURDIR)/build/environment/bin:$(PATH)
# One build serves both the sanitized tests and the fuzzer.
SANITIZE = -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
  -fsanitize-coverage-allowlist='$(CURDIR)/tests/fuzz/coverage.list'
SANITIZED = -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Debug "-DCMAKE_C_FLAGS=$(SANITIZE)" \
  -DONEFOLD_CUDA=OFF -DONEFOLD_TESTS=ON -DONEFOLD_FUZZ=ON -DONEFOLD_ONLY_ISA=$(BEST_ISA)
# ThreadSanitizer cannot share a build with those, and needs only one test.
THREAD_SANITIZED = -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=None -DONEFOLD_TESTS=ON \
  "-DCMAKE_C_FLAGS=-O1 -fsanitize=thread" -DONEFOLD_ONLY_ISA=portable
CPU_FLAGS := $(file < /proc/cpuinfo)
BEST_ISA = $(if $(filter avx512vl,$(CPU_FLAGS)),avx512,$(if $(filter avx2,$(CPU_FLAGS)),avx2,portable))

# $(call build,folder,options)
build = cmake -S . -B build/$1 -DCMAKE_RULE_MESSAGES=OFF $(CMAKE_FLAGS) $2 && \
  cmake --build build/$1 -j$(JOBS)

.PHONY: all demo test fuzz bench bench-formulas bench-python bench-host bench-command bench-sweep chart lint install clean

all:
	$(call build,release,)

demo:
	@scripts/setup demo
	@$(call build,release,-DONEFOLD_EXAMPLES=ON)
	@scripts/demo build/release

test:
	@scripts/setup test
	$(call build,release,-DONEFOLD_TESTS=ON -DONEFOLD_PYTHON=ON)
	cd build/release && $(CTEST)
	$(call build,sanitizers,$(SANITIZED))
	cd build/sanitizers && ONEFOLD_TEST_SEED=2 ONEFOLD_TEST_ROUNDS=120 ONEFOLD_TEST_RUNS=3 $(CTEST) -L cpu -LE large
	$(call build,threads,$(THREAD_SANITIZED)) --target test_races
	cd build/threads && $(CTEST) -R '^races' -LE gpu

fuzz:
	@scripts/setup test
	$(call build,sanitizers,$(SANITIZED) -DONEFOLD_FUZZ_SECONDS=$(FUZZ_SECONDS)) --target fuzz

bench:
	@scripts/setup bench
	$(call build,bench,-DONEFOLD_BENCH=ON \
	  -DONEFOLD_CCCL=$(or $(CCCL),$(CURDIR)/build/cccl/nvidia/cu13/include/cccl))
	build/bench/bench/bench $(ONLY)

bench-formulas:
	@scripts/setup bench-formulas
	$(call build,release,)
	python3 -B bench/formulas.py build/release/libonefold.so $(ONLY)

bench-python:
	@scripts/setup bench-python
	$(call build,release,-DONEFOLD_PYTHON=ON)
	PYTHONPATH=build/release/python python3 -B bench/package.py build/release/libonefold.so $(ONLY)

bench-host:
	@scripts/setup bench-host
	$(call build,release,-DONEFOLD_PYTHON=ON) --target all bench_blas
	build/release/bench_blas \
	  "$$(python3 -c 'import scipy_openblas32 as b; print(b.get_lib_dir())')/libscipy_openblas.so" $(ONLY)
	PYTHONPATH=build/release/python python3 -B bench/host.py $(ONLY)

bench-command:
	@scripts/setup bench-command
	$(call build,release,)
	python3 -B bench/command.py build/release/onefold

bench-sweep:
	@scripts/setup bench-sweep
	$(call build,release,-DONEFOLD_PYTHON=ON)
	PYTHONPATH=build/release/python python3 -B bench/sweep.py build/release $(SEED) $(OPTIONS)

chart:
	@scripts/setup chart
	build/chart/bin/python3 -B bench/chart.py "$(or $(FROM),$(error Give the saved output of make bench as FROM=file))" docs/speed.svg

lint:
	@scripts/setup lint
	cmake -S . -B build/lint $(CMAKE_FLAGS) -DONEFOLD_TESTS=ON -DONEFOLD_PYTHON=ON >/dev/null
	scripts/lint build/lint

install: all
	cmake --install build/release --prefix $(PREFIX)

clean:
	rm -rf build
