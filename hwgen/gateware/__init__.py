"""Amaranth parts that any kind of design uses."""
