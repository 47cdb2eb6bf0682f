"""The arguments that the entries build on. None of them is an entry, and none imports one."""
