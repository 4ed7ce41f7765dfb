"""SAM 2.1 (Ravi et al., 2024) on a small window, with a memory of fixed size. The modules are from `transformers`."""
