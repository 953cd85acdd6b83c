"""The Python interface, and the supervision of the child process behind it."""
