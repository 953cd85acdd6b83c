"""Threads, the log, crashes, and what the operating system sends."""
