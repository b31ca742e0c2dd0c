"""Import other programs' memories. A reader for each source yields findings, and one sender takes them to the brain."""
