"""h_t = A_t h_{t-1} + b_t, for small dense blocks."""
