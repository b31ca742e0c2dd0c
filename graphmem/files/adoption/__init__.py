"""Turn long instruction files into hard constraints, genes, crystals and pages."""
