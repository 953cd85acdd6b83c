"""Runtimes behind the `Encoder` and `Decoder` protocols. They own the KV cache."""
