"""Read Markdown pages: their front matter, blocks, links, chunks and passages."""
