"""Qiu, Peng and Liu (2018): superpixels and a bag of features (BoF) in a particle filter.

equations.py has the paper's equations. paper.py is the tracker as published, and tracker.py is the tracker with our
changes. In this package, a box is (centre x, centre y, width, height).
"""
