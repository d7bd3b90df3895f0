"""Sphinx settings for the manual."""

from sklearn_splitdiag import __version__ as release  # noqa: F401

project = "sklearn-splitdiag"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False
