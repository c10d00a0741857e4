"""Whatever holds classes: maps, labels, legends and crosswalks."""
