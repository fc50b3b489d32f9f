# Everything that these targets install goes into .dev, apart from Debian's packages.
# QGIS_PREFIX names a conda environment whose QGIS is used instead of Debian's.

DEV := $(CURDIR)/.dev
ifdef QGIS_PREFIX
  FLAVOUR := conda
  ACTIVATE := micromamba run -p "$(QGIS_PREFIX)"
  QGIS_PYTHON := $(ACTIVATE) python
  export QGIS_PROCESS := qgis_process
else
  FLAVOUR := debian
  QGIS_PYTHON := /usr/bin/python3
  # Debian 12's qgis_process is a wrapper that passes an option which the program refuses.
  export QGIS_PROCESS := qgis_process.bin
endif

export CLN_HOME := $(DEV)/home
export QGIS_CUSTOM_CONFIG_PATH := $(DEV)/profile-$(FLAVOUR)
export QGIS_PLUGINPATH := $(DEV)/site
export QT_QPA_PLATFORM := offscreen
export ORT_DISABLE_TELEMETRY := 1
RUNTIME := "$$(python3 launch.py tools.runtime_python)"
TOOLS := $(ACTIVATE) "$(DEV)/tools-$(FLAVOUR)/bin/python"
ARRAYS ?= $(DEV)/arrays
LINKED := __init__.py api.py launch.py metadata.txt cln_plugin training models resources benchmarks tools

# The sample's second short-wave band is made four times coarser, and its other two bands guide.
DEMO := build/demo
SAMPLE_PART := $(ACTIVATE) gdal_translate -q -srcwin 0 0 348 352 resources/olinda_infrared.tif

DEMO_PACKAGES := qgis python3-qgis python3-gdal gdal-bin python3-venv
TEST_PACKAGES := $(DEMO_PACKAGES) xvfb xauth chromium gettext git strace fonts-dejavu-core
define install_missing
	@if [ "$$(dpkg-query -W -f='$${db:Status-Status}\n' $(1) 2>/dev/null | grep -cx installed)" != $(words $(1)) ]; then \
	  as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); $$as_root apt-get update && \
	  $$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(1); fi
endef

.PHONY: demo test test-wine test-qgis test-runtime test-platforms test-gpu test-qt6 lint zip bench end-to-end every-file arrays models quality experiments paper translations plugin runtime tools
.NOTPARALLEL:

demo: plugin
	$(ACTIVATE) $(QGIS_PROCESS) run cln:setup
	mkdir -p $(DEMO)
	$(SAMPLE_PART) -b 3 $(DEMO)/real.tif
	$(SAMPLE_PART) -b 3 -ot Float32 -r average -outsize 25% 25% $(DEMO)/coarse.tif
	$(SAMPLE_PART) -b 1 -b 2 $(DEMO)/guides.tif
	$(ACTIVATE) $(QGIS_PROCESS) run cln:superresolve -- INPUT=$(DEMO)/coarse.tif GUIDE=$(DEMO)/guides.tif OUTPUT=$(DEMO)/guided.tif
	$(QGIS_PYTHON) launch.py tools.before_and_after $(DEMO)/coarse.tif $(DEMO)/guided.tif $(DEMO)/real.tif $(DEMO)/before_and_after.png

test: lint test-runtime test-qt6 test-qgis

# One thread each, because two trainers that share the cores spend their time waiting for each other.
test-qgis: tools
	OMP_NUM_THREADS=1 $(TOOLS) -m pytest tests/qgis_side tests/portable --numprocesses 2 --dist loadfile $(PYTEST_OPTIONS)

test-runtime: tools
	OMP_NUM_THREADS=1 $(RUNTIME) -m pytest tests/runtime_side --numprocesses 2 --dist loadfile $(PYTEST_OPTIONS)

# In a folder of its own, so that the runtime stays as users have it.
test-qt6: tools
	$(RUNTIME) -m pip install -q --upgrade --target "$(DEV)/qt6" -r tests/qt6/requirements.txt
	PYTHONPATH="$(DEV)/qt6" $(RUNTIME) -m pytest tests/qt6 $(PYTEST_OPTIONS)

# This downloads Windows's packages, about 1.5 GB.
test-platforms: tools
	$(TOOLS) -m pip install -q -r resources/requirements/rattler.txt -r resources/requirements/uv.txt
	$(TOOLS) -m pytest tests/platforms $(PYTEST_OPTIONS)

# The real GPU code, on Mesa's Vulkan driver for the CPU. Debian 12's own is too old for WebGPU.
LAVAPIPE := $(DEV)/lavapipe/share/vulkan/icd.d/lvp_icd.$(shell uname -m).json
ON_LAVAPIPE := VK_ICD_FILENAMES="$(LAVAPIPE)" ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1
test-gpu: tools
	$(call install_missing,libvulkan1)
	test -f "$(LAVAPIPE)" || micromamba create --yes --quiet --prefix "$(DEV)/lavapipe" --channel conda-forge mesa-lavapipe
	$(ON_LAVAPIPE) $(RUNTIME) -m pytest tests/runtime_side/test_webgpu.py $(PYTEST_OPTIONS)
	$(ON_LAVAPIPE) $(TOOLS) -m pytest tests/qgis_side/test_webgpu.py $(PYTEST_OPTIONS)

test-wine:
	$(call install_missing,wine wine64 binutils-mingw-w64-x86-64)
	tests/wine/run "$(DEV)/wine" $(PYTEST_OPTIONS)

lint: tools
	$(RUNTIME) -m ruff check .
	$(RUNTIME) -m ruff format --check .
	MYPYPATH="$(DEV)/site" $(RUNTIME) -m mypy -p cln_superres --num-workers 2
	PYTHONPATH="$(DEV)/site" $(RUNTIME) -c "from importlinter.cli import lint_imports_command as run; run()" --no-cache

zip:
	python3 launch.py tools.package dist

bench: tools
	$(TOOLS) launch.py benchmarks.speed $(BENCH_OPTIONS)

end-to-end: arrays runtime
	$(QGIS_PYTHON) launch.py benchmarks.end_to_end "$(CLN_CORPUS)" "$(ARRAYS)" bundled probav modis
	$(QGIS_PYTHON) launch.py benchmarks.guided_quality "$(CLN_CORPUS)"
	$(QGIS_PYTHON) launch.py benchmarks.sentinel2_quality "$(CLN_CORPUS)"
	$(RUNTIME) launch.py benchmarks.matched_pairs "$(ARRAYS)"
	$(RUNTIME) launch.py benchmarks.dates_series "$(ARRAYS)"
	$(QGIS_PYTHON) launch.py benchmarks.dates_end_to_end "$(CLN_CORPUS)" "$(ARRAYS)" probav changes temperature modis
	$(RUNTIME) launch.py benchmarks.default_training "$(CLN_CORPUS)" "$(ARRAYS)" real simulated

every-file: runtime
	$(QGIS_PYTHON) launch.py benchmarks.every_file "$(CLN_CORPUS)"

arrays: plugin
	$(QGIS_PYTHON) launch.py benchmarks.corpus "$(or $(CLN_CORPUS),$(error Set CLN_CORPUS to the corpus folder))" "$(ARRAYS)"
	$(QGIS_PYTHON) launch.py benchmarks.guided_corpus "$(CLN_CORPUS)" "$(ARRAYS)"

models: arrays runtime
	OMP_NUM_THREADS=1 $(RUNTIME) launch.py models.recipe "$(ARRAYS)"
	OMP_NUM_THREADS=1 $(RUNTIME) launch.py models.sentinel2_recipe "$(ARRAYS)"
	OMP_NUM_THREADS=1 $(RUNTIME) launch.py models.finishing "$(ARRAYS)"
	OMP_NUM_THREADS=1 $(RUNTIME) launch.py models.distilling "$(ARRAYS)"
	OMP_NUM_THREADS=1 $(RUNTIME) launch.py models.guided_recipe "$(ARRAYS)"
	OMP_NUM_THREADS=1 $(RUNTIME) launch.py models.dates_recipe "$(ARRAYS)"

quality: arrays runtime
	$(RUNTIME) launch.py benchmarks.bundled_quality "$(ARRAYS)"
	$(RUNTIME) launch.py benchmarks.landsat_pan "$(ARRAYS)"
	$(RUNTIME) launch.py benchmarks.matched_pairs "$(ARRAYS)"
	$(QGIS_PYTHON) launch.py benchmarks.uncertainty_quality "$(CLN_CORPUS)" "$(ARRAYS)"
	$(QGIS_PYTHON) launch.py benchmarks.true_resolution "$(CLN_CORPUS)"

experiments: arrays runtime
	$(RUNTIME) launch.py benchmarks.experiments "$(ARRAYS)" $(TABLES)

paper: arrays runtime
	$(RUNTIME) launch.py benchmarks.paper "$(ARRAYS)" "$(DEV)/paper"

translations:
	mkdir -p build
	xgettext --from-code=UTF-8 --keyword=tr --keyword=N_ -o build/cln.pot $$(find cln_plugin -name '*.py')

# The checkout under the package's own name, for QGIS and the checkers.
plugin:
ifndef QGIS_PREFIX
	$(call install_missing,$(DEMO_PACKAGES))
endif
	@mkdir -p "$(DEV)/site/cln_superres"
	@for name in $(LINKED); do ln -sfn "../../../$$name" "$(DEV)/site/cln_superres/$$name"; done
	@$(ACTIVATE) $(QGIS_PROCESS) plugins enable cln_superres >"$(DEV)/enable.log" 2>&1 || grep -q already "$(DEV)/enable.log" || { cat "$(DEV)/enable.log"; false; }

# PyTorch's small build is only on its own site. Where that is out of reach, PyPI has the CUDA build.
runtime: plugin
	$(ACTIVATE) $(QGIS_PROCESS) run cln:setup -- TRAINING=true || \
	  $(ACTIVATE) $(QGIS_PROCESS) run cln:setup -- TRAINING=true BUILD=cuda

tools: runtime
	$(call install_missing,$(TEST_PACKAGES))
	$(RUNTIME) -m pip install -q -r tests/runtime_side/requirements.txt
	$(QGIS_PYTHON) -m venv --system-site-packages "$(DEV)/tools-$(FLAVOUR)"
	$(TOOLS) -m pip install -q -r tests/qgis_side/requirements.txt
