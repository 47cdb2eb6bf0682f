"""The attributions that many entries share. docs/bibliography.toml has the full references."""

SLIDES = "Shawe-Taylor & Rivasplata 2018"
SLOW_RATES = "Hellström & Durisi, arXiv 2005.08044"
CORRECTED = f"{SLOW_RATES}, as corrected in 2021"
FAST_RATES = "Hellström & Durisi, arXiv 2010.11552"
HOLD_OUT_PROPOSAL = "after Hellström 2020, Sec. 4.2"
