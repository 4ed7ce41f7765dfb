"""Pretrained networks that turn an image into feature maps, all behind one interface."""
