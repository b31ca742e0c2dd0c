"""One port, two stores. They know nodes and links, and nothing of genes or pages."""
