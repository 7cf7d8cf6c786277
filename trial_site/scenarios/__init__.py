"""Scenarios on the site, and the tools of a call: their log, their MCP address, their result."""
