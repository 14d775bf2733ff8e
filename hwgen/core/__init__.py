"""What every part shares: ports, the design protocol, files and errors."""
