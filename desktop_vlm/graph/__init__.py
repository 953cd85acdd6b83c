"""Writing ONNX graphs from a checkpoint, fused and quantised as a `Target` allows."""
