"""Chu, Wei, Miao and Wang (2020): HCF with block-wise occlusion handling. tracker.py follows the paper."""
