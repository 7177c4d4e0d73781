"""Sphinx's settings for docs/build_site.py."""

import re

project = html_title = "CFO compendium"
author = copyright = "The cfo-compendium contributors"
language = "en"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.mathjax", "sphinx-mathjax-offline"]

nb_execution_mode = "off"
nb_render_markdown_format = "myst"
nb_code_prompt_show, nb_code_prompt_hide = "Show the code", "Hide the code"
myst_enable_extensions = ["amsmath", "dollarmath", "html_image"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
suppress_warnings = ["myst.header"]
highlight_language = "none"
smartquotes = False  # they would turn --out into a dash

default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
add_module_names = True

html_theme = "furo"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_theme_options = {"top_of_page_buttons": []}


def plain_docstring(app, what, name, obj, options, lines):
    """Our docstrings are plain text, with a `name: meaning` line for each setting."""
    text = re.sub(r"`[^`]*`|([|*]|_\b)", lambda match: "\\" * bool(match[1]) + match[0], "\n".join(lines))
    text = re.sub(r"(?m)^(.+)\n-{4,}$", r".. rubric:: \1\n", text)  # scikit-learn's headings
    text = re.sub(r"(?m)^(\w+) : (.+)(?=\n    )", r"\1: \2.", text)  # and its types
    text = re.sub(r"(?m)^([a-z_\\]+(?:, [a-z_\\]+)*) ?: ", r"\n-   **\1**: ", text)
    lines[:] = text.split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", plain_docstring)
