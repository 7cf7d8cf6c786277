#!/usr/bin/env python
from trial_site.cli import main

if __name__ == "__main__":
    main()
