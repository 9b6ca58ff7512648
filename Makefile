# A thin list of commands over CMake's presets. Everything is built under build/.

VENV := build/venv
TORCH_VENV := build/venv-torch
BIN := build/release/bin
PACKAGE := $(CURDIR)/build/release/python
# Without cached bytecode, each import of PyTorch would compile it again.
TORCH_PYTHON := PYTHONDONTWRITEBYTECODE= PYTHONPATH=$(PACKAGE) $(TORCH_VENV)/bin/python

.PHONY: demo test build configure clean

demo: configure
	cmake --build --preset release --target samebit_cli
	$(BIN)/samebit check
	$(BIN)/samebit bench

test: configure-python build
	ctest --preset release
	SAMEBIT_CLI=$(BIN)/samebit $(VENV)/bin/pytest -q -rs tests/cli tests/bench tests/gguf tests/scripts
	PYTHONPATH=$(PACKAGE) $(VENV)/bin/pytest -q -rs tests/python

.PHONY: lint lint-quick tidy test-sanitize test-tsan
lint: lint-quick tidy

# These compile nothing.
lint-quick: $(VENV)/ready
	scripts/install-packages lint
	scripts/check-format
	scripts/check-layers.py
	scripts/check-python

tidy: configure-python configure-ggml
	scripts/install-packages metal
	cmake --build --preset release --target samebit_metal_shaders # It includes generated files.
	scripts/check-tidy
	cmake --preset sanitize --log-level=WARNING # Only this builds the Metal host code off a Mac.
	PRESET=sanitize scripts/check-tidy '/(samebit_metal_emulated|metal_stand_in|metal_tests|device_suite_metal)\.dir/'

# AddressSanitizer and UndefinedBehaviorSanitizer, on each lane that this machine can run.
test-sanitize: build-sanitize
	ctest --preset sanitize --label-exclude 'cuda|metal'
	SAMEBIT_CLI=build/sanitize/bin/samebit $(VENV)/bin/pytest -q -rs tests/cli

# The GPU back ends on the CPU, under the same sanitizers.
.PHONY: test-emulated build-sanitize
test-emulated: build-sanitize
	ctest --preset sanitize --label-regex 'cuda|metal'
	SAMEBIT_CLI=build/sanitize/bin/samebit_emulated $(VENV)/bin/pytest -q -rs tests/cli/test_gpus.py \
	  tests/gguf/test_transformer_gpus.py

build-sanitize: $(VENV)/ready
	scripts/install-packages build metal
	cmake --preset sanitize --log-level=WARNING -USAMEBIT_GGML_BUILD
	cmake --build --preset sanitize

# On a machine with a GPU and no network. Prepare beforehand, on one with a network.
.PHONY: test-gpu prepare-gpu
test-gpu:
	scripts/test-gpu

prepare-gpu:
	scripts/prepare-gpu

test-tsan:
	scripts/install-packages build
	cmake --preset tsan --log-level=WARNING
	cmake --build --preset tsan
	ctest --preset tsan

LANE_OBJECTS := src/CMakeFiles/samebit_objects.dir/cpu/lanes/*.o

# Reads each lane's inner loops from its disassembly, and estimates their speed with llvm-mca.
.PHONY: test-loops
test-loops: configure $(VENV)/ready
	scripts/install-packages loops
	PYTHONPATH=scripts/loops $(VENV)/bin/pytest -q tests/loops
	cmake --build --preset release --target samebit_objects
	scripts/loops/check.py build/release/$(LANE_OBJECTS)

# Reads the CUDA kernels' PTX for float steps that could be fused, and their SASS for poor code.
.PHONY: test-cuda-code
test-cuda-code: configure $(VENV)/ready
	PYTHONPATH=scripts/cuda_code $(VENV)/bin/pytest -q tests/cuda_code
	scripts/cuda_code/run

# No lane may define a function that other files can see.
.PHONY: test-symbols
test-symbols: configure
	cmake --build --preset release --target lane_symbols

# These two need x86-64, and Debian or Ubuntu.
.PHONY: test-x86 test-clang
test-x86: configure $(VENV)/ready
	scripts/install-packages x86
	cmake --build --preset release --target lane_tests bochs_lane_tests samebit_cli
	$(VENV)/bin/pytest -q -rs tests/x86

# The bits of the lanes as clang optimizes them.
test-clang:
	scripts/install-packages build clang
	cmake --preset clang --log-level=WARNING
	cmake --build --preset clang
	build/clang/bin/lane_tests --gtest_brief=1

# libFuzzer on each file reader: a short run from a fixed seed, or ten minutes.
.PHONY: test-fuzz fuzz
test-fuzz: FUZZ := -seed=1 -runs=50000
fuzz: FUZZ := -max_total_time=600
test-fuzz fuzz: configure $(VENV)/ready
	scripts/install-packages clang
	cmake --build --preset release --target samebit
	tests/fuzz/run $(FUZZ)

# ARGS takes the filters that `python3 bench/peers --help` lists.
.PHONY: bench-peers
bench-peers: configure $(VENV)/ready
	cmake --preset release --log-level=WARNING -DSAMEBIT_BUILD_PEERS=ON
	cmake --build --preset release --target peer_samebit samebit_cli
	needed=$$(python3 bench/peers --needs $(ARGS)) && \
	  bench/peers/install $$(echo about | $(BIN)/peer_samebit 1 plain | cut -d' ' -f1) $$needed && \
	  cmake --build --preset release --target $$(printf 'peer_%s ' $$needed)
	python3 bench/peers $(ARGS)

.PHONY: bench-cores
bench-cores: configure
	cmake --build --preset release --target many_cores
	$(BIN)/many_cores

LLAMA := build/llama
LLAMA_MODELS := $(foreach m,model random-1b,$(foreach w,q4_0 q4_k_m q8_0,$(LLAMA)/$m-$w.gguf)) \
  $(LLAMA)/random-experts-q4_0.gguf
# These types need rows that are a multiple of 256 long, which GPT-2 has, and most need an importance matrix.
SMALL_TYPES := $(foreach w,q2_k q3_k_m iq3_xxs iq2_m iq1_m,$(LLAMA)/gpt2-$w.gguf)

# ggml alone, unoptimized, and the plug-in.
.PHONY: test-ggml test-ggml-sanitize configure-ggml llama llama-programs bench-llama
test-ggml: configure-ggml
	cmake --build build/ggml --target test-backend-ops
	cmake --build --preset release --target ggml_tests
	$(BIN)/ggml_tests --gtest_brief=1
	tests/ggml/backend-ops build/ggml/bin/test-backend-ops build/release/lib/libggml-samebit.so

test-ggml-sanitize: configure-ggml
	scripts/install-packages metal
	cmake --preset sanitize --log-level=WARNING -DSAMEBIT_GGML_BUILD=$(CURDIR)/build/ggml
	cmake --build --preset sanitize --target ggml_tests
	build/sanitize/bin/ggml_tests --gtest_brief=1

configure-ggml: configure $(VENV)/ready
	scripts/fetch-llama
	cmake -S cmake/llama -B build/ggml -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=None \
	  -DGGML_LLAMAFILE=OFF -DGGML_CPU_REPACK=OFF
	cmake --build build/ggml --target ggml
	cmake --preset release --log-level=WARNING -DSAMEBIT_GGML_BUILD=$(CURDIR)/build/ggml

# A native llama.cpp, the plug-in and 10 GB of models, of which one is from huggingface.co.
llama: llama-programs $(LLAMA_MODELS)

# One real model's logits, computed in eleven ways, without the plug-in and then with it.
.PHONY: demo-llama llama-tests test-llama test-llama-aarch64 test-llama-python
demo-llama: llama-tests
	env -u GGML_BACKEND_PATH $(BIN)/llama_logits $(LLAMA)/model-q4_0.gguf --tokens 64
	GGML_BACKEND_PATH=$(LLAMA)/bin/libggml-samebit.so $(BIN)/llama_logits $(LLAMA)/model-q4_0.gguf --tokens 64

llama-tests: llama-programs $(filter $(LLAMA)/model-%,$(LLAMA_MODELS))
	cmake --build $(LLAMA) --target test-llama-archs test-backend-ops
	cmake --build --preset release --target llama_logits samebit_cli

# These three take too long for CI.
test-llama: llama-tests $(SMALL_TYPES)
	$(VENV)/bin/pytest -q tests/llama/test_models.py tests/llama/test_server.py
	tests/ggml/backend-ops $(LLAMA)/bin/test-backend-ops $(LLAMA)/bin/libggml-samebit.so all

test-llama-aarch64: llama-tests
	scripts/install-packages aarch64
	cmake -S cmake/llama -B $(LLAMA)-aarch64 -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=Release \
	  --toolchain $(CURDIR)/cmake/toolchains/aarch64-linux.cmake -DGGML_NATIVE=OFF
	cmake --build $(LLAMA)-aarch64 --target llama
	cmake --preset aarch64 --log-level=WARNING -DSAMEBIT_GGML_BUILD=$(CURDIR)/$(LLAMA)-aarch64
	cmake --build --preset aarch64 --target llama_logits samebit_ggml
	$(VENV)/bin/pytest -q tests/llama/test_arm.py

test-llama-python: $(LLAMA)/model-q4_0.gguf
	python3 -m venv $(LLAMA)-python
	$(LLAMA)-python/bin/pip install --quiet --disable-pip-version-check $$(scripts/fetch-llama)
	scripts/add-to-llama-cpp-python $(LLAMA)-python/bin/python
	$(VENV)/bin/pytest -q tests/llama/test_python.py

# ARGS takes what `python3 bench/llama/compare.py --help` lists.
bench-llama: llama
	python3 bench/llama/compare.py $(ARGS)

llama-programs: configure $(VENV)/ready
	scripts/fetch-llama
	cmake -S cmake/llama -B $(LLAMA) -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=Release
	cmake --build $(LLAMA) --target llama-bench llama-perplexity llama-quantize llama-imatrix \
	  llama-server llama-cli
	cmake --preset release --log-level=WARNING -DSAMEBIT_GGML_BUILD=$(CURDIR)/$(LLAMA)
	cmake --build --preset release --target samebit_ggml
	cp build/release/lib/libggml-samebit.so $(LLAMA)/bin

$(LLAMA)/model-f16.gguf: | llama-programs $(TORCH_VENV)/ready
	bench/llama/real-model HuggingFaceTB/SmolLM2-135M-Instruct $@.part && mv $@.part $@
$(LLAMA)/gpt2-f16.gguf: | llama-programs $(TORCH_VENV)/ready
	bench/llama/real-model openai-community/gpt2 $@.part && mv $@.part $@
$(LLAMA)/gpt2.imatrix: $(LLAMA)/gpt2-f16.gguf
	$(LLAMA)/bin/llama-imatrix -m $< -f build/llama-source/docs/build.md --chunks 8 -o $@.gguf \
	  > $(LLAMA)/imatrix.log 2>&1 && mv $@.gguf $@

RANDOM = $(VENV)/bin/python bench/llama/random_model.py $1 $2 \
  build/llama-source/models/ggml-vocab-$3.gguf $@.part && mv $@.part $@
$(LLAMA)/random-1b-f16.gguf: | llama-programs
	$(call RANDOM,1b,f16,llama-bpe)
$(LLAMA)/random-experts-f16.gguf: | llama-programs
	$(call RANDOM,experts,f16,llama-spm)
$(LLAMA)/random-8b-%.gguf: | llama-programs
	$(call RANDOM,8b,$*,llama-spm)

QUANTIZE = $(LLAMA)/bin/llama-quantize $1 $< $@.part $* > $(LLAMA)/quantize.log 2>&1 && mv $@.part $@
$(LLAMA)/model-%.gguf: $(LLAMA)/model-f16.gguf | llama-programs
	$(QUANTIZE)
$(LLAMA)/gpt2-%.gguf: $(LLAMA)/gpt2-f16.gguf $(LLAMA)/gpt2.imatrix
	$(call QUANTIZE,--imatrix $(LLAMA)/gpt2.imatrix)
$(LLAMA)/random-1b-%.gguf: $(LLAMA)/random-1b-f16.gguf | llama-programs
	$(QUANTIZE)
$(LLAMA)/random-experts-%.gguf: $(LLAMA)/random-experts-f16.gguf | llama-programs
	$(QUANTIZE)

# These need Debian or Ubuntu. The first runs the Arm lanes under qemu, and checks their symbols and
# their inner loops.
.PHONY: test-aarch64 test-macos
test-aarch64: $(VENV)/ready
	scripts/install-packages build aarch64 loops
	cmake --preset aarch64 --log-level=WARNING -USAMEBIT_GGML_BUILD
	cmake --build --preset aarch64
	ctest --preset aarch64
	scripts/loops/check.py build/aarch64/$(LANE_OBJECTS)

# The portable lane on a CPU that has no other, under qemu. This needs Debian or Ubuntu.
.PHONY: test-riscv64 test-windows
test-riscv64: RUN := qemu-riscv64 -L /usr/riscv64-linux-gnu
test-riscv64: $(VENV)/ready
	scripts/install-packages build riscv64
	cmake --preset riscv64 --log-level=WARNING
	cmake --build --preset riscv64
	$(RUN) build/riscv64/bin/samebit check
	$(RUN) build/riscv64/bin/lane_tests --gtest_brief=1 --gtest_filter='*Check*:*Values*:*FloatMode*'
	SAMEBIT_CLI=build/riscv64/bin/samebit SAMEBIT_EMULATOR='$(RUN)' $(VENV)/bin/pytest -q -rs \
	  tests/gguf/test_transformer.py

# Builds for Windows, with ggml for the plug-in, and runs the results under Wine.
test-windows: $(VENV)/ready
	scripts/install-packages build windows
	scripts/install-conda windows-headers cli11=2.3.2 fmt=9.1.0 nlohmann_json=3.11.2
	cmake -S cmake/llama -B build/windows-ggml -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=None \
	  --toolchain $(CURDIR)/cmake/toolchains/x86_64-windows.cmake -DGGML_OPENMP=OFF \
	  -DGGML_LLAMAFILE=OFF -DGGML_CPU_REPACK=OFF
	cmake --build build/windows-ggml --target ggml
	cmake --preset windows --log-level=WARNING
	cmake --build --preset windows
	$(VENV)/bin/pytest -q -rs tests/windows

# Compiles the library for macOS on Arm, which keeps Linux's own calls out of it.
test-macos:
	scripts/install-packages build metal
	scripts/install-conda zig zig=0.13.0
	cmake --preset macos --log-level=WARNING
	cmake --build --preset macos

# These two need Debian or Ubuntu.
.PHONY: test-blas test-install
test-blas: configure $(VENV)/ready
	scripts/install-packages blas
	cmake --build --preset release --target samebit_blas
	$(VENV)/bin/pytest -q tests/blas

test-install: configure $(VENV)/ready
	scripts/install-packages packaging clang
	cmake --build --preset release --target samebit_blas samebit_cli
	$(VENV)/bin/pytest -q tests/install

.PHONY: python configure-python test-torch test-wheel demo-torch bench-torch
python: configure-python
	cmake --build --preset release --target samebit_python

configure-python: configure $(VENV)/ready
	cmake --preset release --log-level=WARNING -DSAMEBIT_BUILD_PYTHON=ON \
	  -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python

# These three download small models from huggingface.co.
test-torch: python $(TORCH_VENV)/ready
	$(TORCH_PYTHON) -m pytest -q -rs tests/pytorch
	$(TORCH_VENV)/bin/mypy --strict --cache-dir build/mypy-torch python/samebit examples/python bench/python

demo-torch: python $(TORCH_VENV)/ready
	$(TORCH_PYTHON) examples/python/models.py

bench-torch: python $(TORCH_VENV)/ready
	cmake --build --preset release --target call_timer
	$(TORCH_PYTHON) bench/python/calls.py $(BIN)/call_timer
	OMP_PROC_BIND=true $(TORCH_PYTHON) bench/python/end_to_end.py

.PHONY: bench-quantizers
bench-quantizers: llama-programs python $(TORCH_VENV)/ready
	$(TORCH_PYTHON) bench/python/quantizers.py $(LLAMA)/bin/libggml-base.so

.PHONY: bench-metal test-mlx
bench-metal: python $(VENV)/mlx-ready
	PYTHONPATH=$(PACKAGE) $(VENV)/bin/python bench/mlx/compare.py

# Checks that benchmark where there is no Mac.
test-mlx: python $(VENV)/mlx-ready
	PYTHONPATH=$(PACKAGE) $(VENV)/bin/python bench/mlx/compare.py --rehearse
	MYPYPATH=python $(VENV)/bin/mypy --strict --follow-imports=silent --cache-dir build/mypy bench/mlx

# The package on the emulated GPUs. Python has no sanitizer of its own, so it must load ours first.
STAND_IN := tests/pytorch/stand_in
.PHONY: test-python-emulated
test-python-emulated: python
	scripts/install-packages metal
	cmake --preset sanitize --log-level=WARNING -DSAMEBIT_PYTHON_OBJECTS=$(PACKAGE)/objects.txt
	cmake --build --preset sanitize --target samebit_python_emulated
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=build/sanitize/$(STAND_IN):$(STAND_IN) \
	  $(VENV)/bin/pytest -q -rs --capture=sys tests/python/test_devices.py tests/pytorch/test_cuda.py

# What a release would publish, in build/dist, and a test of each with a real model.
.PHONY: dist test-dist
dist: $(VENV)/ready
	scripts/make-dist

test-dist: dist $(TORCH_VENV)/ready
	scripts/install-packages x86
	$(VENV)/bin/pytest -q -rs tests/dist

test-wheel:
	scripts/install-packages python
	tests/python/check-install

build: configure
	cmake --build --preset release

# It forgets the benchmark's peers and the ggml plug-in's llama.cpp, which may have been deleted.
configure:
	scripts/install-packages build
	cmake --preset release --log-level=WARNING -USAMEBIT_GGML_BUILD -USAMEBIT_BUILD_PEERS

# The pinned llama.cpp's gguf package has weight types that the released one lacks.
$(VENV)/ready: requirements-dev.txt scripts/fetch-llama
	scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	scripts/fetch-llama
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps --force-reinstall \
	  build/llama-source/gguf-py
	touch $@

$(VENV)/mlx-ready: requirements-mlx.txt $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# PyTorch is several gigabytes, so it stays out of the environment that `make test` needs.
$(TORCH_VENV)/ready: requirements-torch.txt requirements-dev.txt
	scripts/install-packages python
	python3 -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

clean:
	rm -rf build
