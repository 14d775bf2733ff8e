"""One integer dataflow graph, and a small compiler from it to pipelined circuits."""
