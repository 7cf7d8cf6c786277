"""Pages and figures for staff."""
