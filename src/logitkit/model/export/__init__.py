"""A model's predictions, computed elsewhere: in SQL, in ONNX, or in plain Python for one row."""
