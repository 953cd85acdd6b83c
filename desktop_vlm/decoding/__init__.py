"""From logits to text: one loop for every model and runtime."""
