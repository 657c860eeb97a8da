title: State tracking in linear RNNs
author: the lrnn authors
copyright: "2026"

repository:
  url: ""  # The project's address on GitHub. Setting it turns on the repository and Colab buttons.

only_build_toc_files: true
exclude_patterns: [".*", _build, build, dist, runs, node_modules, homework,
   "**.ipynb_checkpoints"]
execute:
  execute_notebooks: "off"  # book/_ext runs them through papermill
  stderr_output: remove
bibtex_bibfiles: [book/references.bib]
launch_buttons:
  binderhub_url: ""
parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    lrnn_site: book/_ext
  config:
    nb_ipywidgets_js: {}  # would come from a CDN
    nb_render_markdown_format: myst
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    bibtex_default_style: plain
    default_role: literal
    autodoc_typehints: none
    autodoc_member_order: bysource
    myst_heading_anchors: 3
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_context:
      default_mode: auto  # light or dark, as the reader's system is
    html_theme_options:
      navbar_persistent: []  # otherwise the search box is doubled and the sidebar button is dead
