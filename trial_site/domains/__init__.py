"""Making domains from tables, by command and on the staff pages."""
