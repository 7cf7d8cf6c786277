"""The language of a study. Each but English is one gettext file, and those that ship lie here."""
