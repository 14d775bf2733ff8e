"""The back end: Verilog, simulation and bitstreams for any kind of design."""
