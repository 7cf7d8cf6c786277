"""What needs no site: simulating, evaluating, reproducing the papers, and contract tests."""
