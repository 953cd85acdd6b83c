"""What runs in the child process: one model, on the device that it is given."""
