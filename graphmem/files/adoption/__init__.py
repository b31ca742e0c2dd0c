"""From long instruction files to hard constraints, genes, crystals and pages."""
