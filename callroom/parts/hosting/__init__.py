"""Outside parts, each in a process of its own.

A thread cannot be stopped while compiled code holds the interpreter's lock, as a regular expression
does, and meanwhile no other thread runs. Only another process keeps that from every other call.
"""
