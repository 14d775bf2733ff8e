"""Simulators behind the runner interface."""
