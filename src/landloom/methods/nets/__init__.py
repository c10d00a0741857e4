"""Neural networks. Their settings load without PyTorch; the rest needs the `nets` extra."""
