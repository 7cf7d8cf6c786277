#!/usr/bin/env python3
import sys

from trial_site.cli import main

if __name__ == "__main__":
    main("benchmarks.command.Command" if sys.argv[1:2] == ["benchmark"] else "")
