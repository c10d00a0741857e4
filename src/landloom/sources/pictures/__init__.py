"""Chips, and the EuroSAT set of them."""
