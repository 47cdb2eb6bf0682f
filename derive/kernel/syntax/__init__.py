"""What a term is: its nodes, symbols, laws and functions, and what each depends on."""
