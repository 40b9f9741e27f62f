"""Sphinx's settings. ``make doc`` builds the manual, with warnings as errors."""

import sklearn_sips

project = "sklearn-sips"
release = sklearn_sips.__version__

extensions = [
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"

autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_static_path, html_css_files = ["_static"], ["manual.css"]
html_show_copyright = html_show_sourcelink = False
html_sidebars = {name: [] for name in ("getting_started", "benchmarks", "architecture")}


def _skip_routing(app, what, name, member, skip, options):
    """Leave out scikit-learn's metadata routing, which links to its own manual."""
    return True if name.endswith(("_request", "metadata_routing")) else None


def setup(app):
    app.connect("autodoc-skip-member", _skip_routing)
