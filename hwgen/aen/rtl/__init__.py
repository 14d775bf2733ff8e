"""The network's circuits, under the paper's names."""
