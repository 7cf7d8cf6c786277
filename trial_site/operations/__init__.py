"""Running the site: jobs, health, rate limits, backups and checks of the record."""
