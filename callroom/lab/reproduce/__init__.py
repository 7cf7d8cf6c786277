"""Reports that reproduce a paper's tables and figures."""
