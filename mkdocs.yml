site_name: mxjax
site_description: MXNet's operators as pure JAX functions, with MXNet's API on top
site_dir: build/site
use_directory_urls: false
hooks: [tools/site/hooks.py]
extra_css: [wide.css]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.prune, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

plugins:
  - search:
      separator: '[\s\-,:.()`]+'

markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# The hooks make index.md from the README, contributing.md, license.md and the notebooks' pages, and fill in "API".
nav:
  - Home: index.md
  - Run a checkpoint:
      - models.md
      - command-line.md
      - devices.md
      - quantization.md
      - "Notebook: rescue a checkpoint": notebooks/1-rescue-a-checkpoint.md
  - Keep a program alive:
      - migrating.md
      - ndarray.md
      - symbol.md
      - numpy.md
      - data.md
      - kvstore.md
      - execution.md
  - Write JAX with the operators:
      - functional.md
      - sparse.md
      - training.md
      - amp.md
      - scaling.md
      - "Notebook: jit, vmap and grad": notebooks/2-functional-operators.md
      - "Notebook: sparse models": notebooks/3-sparse.md
      - "Notebook: fine-tuning in float16": notebooks/4-mixed-precision-fine-tuning.md
      - "Notebook: LoRA on BERT": notebooks/5-lora-on-bert.md
  - Leave for ONNX or Flax:
      - export.md
  - Reference:
      - API: []
      - operators.md
      - differences.md
      - compatibility.md
      - limits.md
      - performance.md
      - optimizer-states.md
  - The project:
      - architecture.md
      - contributing.md
      - license.md
