"""Hydra configs, installed as `textmorph.conf`."""
