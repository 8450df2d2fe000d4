"""What runs a network: torch or onnxruntime, the hardware under them, and export from one to the other."""
