"""Reading a theorem: which term is a risk or an input, and what the theorem covers. It is trusted, and has no words."""
