"""S-DPC and FKNN-DPC. Numbers in brackets are those of the S-DPC paper's formulas."""
