"""What the kernel can decide of a term: its normal form, its sign, its direction and its finiteness."""
