"""A file becomes rows: CSV, XLSX or JSON, as people and programs save them."""
