"""The settings with which Sphinx builds the site. Run it with `make site`.

The source folder is the root of the repository, so a relative link means the same in the site as on GitHub.
"""

import re
import shutil
import sys
from pathlib import Path

from pygments.lexers.special import TextLexer

import genbounds

FOLDER = Path(__file__).parent
sys.path.insert(0, str(FOLDER))

import generate_api  # noqa: E402

project = "genbounds"
release = genbounds.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "docs/**.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "build"]

myst_enable_extensions = ["amsmath", "dollarmath"]
myst_heading_anchors = 4
# The catalogue has over a thousand formulas, so each is typeset only when it scrolls into view.
mathjax4_config = {"loader": {"load": ["ui/lazy"]}}
nb_execution_mode = "off"
nb_merge_streams = True
# A fact is stored both as one formula and as Markdown, whose sentences can wrap. Notebooks show the Markdown too.
nb_mime_priority_overrides = [("html", "text/markdown", 45)]
nb_render_markdown_format = "myst"

default_role = "code"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]
python_maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"genbounds {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False


def write_subject_pages(app):
    shutil.rmtree(FOLDER / "api", ignore_errors=True)
    (FOLDER / "api").mkdir()
    for subject in generate_api.subjects():
        (FOLDER / "api" / f"{subject.key}.md").write_text(generate_api.subject_page(subject), encoding="utf-8")


def toctree(pages, *options):
    return "\n".join(["", "```{toctree}", ":hidden:", *options, "", *pages, "```", ""])


def navigation(readme):
    """The sidebar, with a group for each section of the README whose rows or list items begin with a link."""
    for section in re.split(r"^#+ ", readme, flags=re.MULTILINE):
        pages = re.findall(r"^(?:\||\d+\.) \[[^]]+\]\(([^)#]+\.(?:md|ipynb))\)", section, re.MULTILINE)
        if pages:
            heading = section.partition("\n")[0]
            yield toctree(pages, f":caption: {heading}")


def add_navigation(app, name, source):
    """GitHub would print a directive of Sphinx as it stands, so the stored pages hold none."""
    if name == root_doc:
        source[0] += "".join(navigation(source[0]))
    elif name == "docs/api":
        pages = [f"api/{subject.key}" for subject in generate_api.subjects()]
        source[0] = generate_api.entry_page_of_site() + toctree(pages)


def abbreviate(annotations):
    """Sphinx expands every alias, so `Term` becomes sympy's class and an array gains its shape and its dtype."""
    annotations = annotations.replace("sympy.core.expr.Expr", "genbounds.derive.Term")
    return re.sub(r"ndarray\[tuple\[[^]]*\], [~\w.]*dtype\[[^]]*\]\]", "ndarray", annotations)


def shorten_signature(app, what, name, thing, options, arguments, result):
    return arguments and abbreviate(arguments), result and abbreviate(result)


def write_index(app, error):
    if error is None:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.add_lexer("output", TextLexer)  # the blocks that show what an example prints
    app.connect("builder-inited", write_subject_pages)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-signature", shorten_signature)
    app.connect("build-finished", write_index)
