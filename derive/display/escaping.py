"""A user's words stay words, whether they are set in a formula, in a LaTeX document or in Markdown."""

from __future__ import annotations

import re
import unicodedata

# TeX, MathJax and KaTeX disagree about escapes inside \text, and agree about these outside it.
_SIGNS = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"{\backslash}",
    "~": r"{\sim}",
    "^": r"{{}^{\wedge}}",
    "`": r"{{}^{\backprime}}",
    "<": r"{<}",
    ">": r"{>}",
    "|": r"{\vert}",
    "*": r"{\ast}",
}
_PROSE = {character: "\\" + character for character in "#%&_"} | {
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
}


def _table(entries: str) -> dict[str, str]:
    """Each entry is a character, and then its LaTeX."""
    return {entry[0]: entry[1:] for entry in entries.split()}


LETTERS = _table(
    r"α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu ν\nu ξ\xi π\pi "
    r"ρ\rho σ\sigma τ\tau υ\upsilon φ\varphi χ\chi ψ\psi ω\omega ϵ\epsilon ϑ\vartheta ϕ\phi ς\varsigma Γ\Gamma "
    r"Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega ℓ\ell"
)
_OPERATORS = _table(
    r"≤\le ≥\ge ≠\ne ≈\approx ∞\infty ∈\in ⊂\subset ⊆\subseteq ∪\cup ∩\cap →\to ⇒\Rightarrow ↦\mapsto ×\times "
    r"·\cdot ±\pm √\surd ∑\Sigma ∏\Pi ∫\int ∂\partial ∇\nabla ∀\forall ∃\exists ‖\Vert ⌈\lceil ⌉\rceil ⌊\lfloor "
    r"⌋\rfloor ⟨\langle ⟩\rangle □\square −- ′{}' °{}^\circ ℝ\mathbb{R} ℕ\mathbb{N} §\S †\dagger"
)
_TYPOGRAPHY = _table(
    r"–-- —--- ‘` ’' “`` ”'' …\dots{} ß\ss{} ø\o{} Ø\O{} ł\l{} Ł\L{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{} ı\i{} "
    r"ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX οo"
)
_ACCENTS = _table(
    "\u0300` \u0301' \u0302^ \u0303~ \u0304= \u0306u \u0307. \u0308\" \u030ar \u030bH \u030cv \u0323d \u0327c"
)


def in_formula(words: str) -> str:
    """Words as a part of a formula."""
    runs = re.split(f"([{re.escape(''.join(_SIGNS))}])", words)
    return "".join(_SIGNS.get(run) or rf"\text{{{run}}}" for run in runs if run)


def in_document(words: str) -> str:
    """Words as LaTeX prose."""
    escaped = "".join(map(_in_prose, words))
    return re.sub("-(?=-)", "-{}", escaped)  # TeX would join two hyphens into a dash


def _in_prose(character: str) -> str:
    if character in _PROSE:
        return _PROSE[character]
    return rf"\ensuremath{{{_SIGNS[character]}}}" if character in _SIGNS else character


def in_markdown(words: str) -> str:
    """Words as Markdown. MathJax reads the finished page, but pairs no delimiters across the edge of an element."""
    plain = re.sub(r"[\\$&<>*_`~|#@\[\]]|:(?=//)|(?<=www)\.", lambda sign: f"&#{ord(sign[0])};", words)
    return re.sub("&#(36|92);", r"<span>\g<0></span>", " ".join(plain.splitlines()))


def for_pdflatex(source: str) -> str:
    """LaTeX in ASCII alone. A character that TeX's basic fonts lack is given by its code point, as [U+4E2D]."""
    return re.sub(r"[^\W\d_][\u0300-\u036f]+|[^ -~\n]", lambda found: _character(found[0]), source)


def _character(character: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character in _TYPOGRAPHY:
        return _TYPOGRAPHY[character]
    if symbol := (LETTERS | _OPERATORS).get(character):
        return rf"\ensuremath{{{symbol}}}"
    if character.isascii() and character.isprintable():
        return character
    if marks and all(mark in _ACCENTS for mark in marks):
        accented = _character(base)
        for mark in marks:
            accented = f"\\{_ACCENTS[mark]}{{{accented}}}"
        return accented
    kind = unicodedata.decomposition(character[0]).partition(" ")[0]
    plain = unicodedata.normalize("NFKC", character)
    if kind and plain != character and (plain.isalnum() or plain in "+−"):
        command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(kind, "")
        return f"{command}{{{for_pdflatex(plain)}}}"
    return "".join(c if c.isascii() and c.isalpha() else rf"{{[U+{ord(c):04X}]}}\allowbreak{{}}" for c in character)
