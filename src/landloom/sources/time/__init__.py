"""Imagery through time: cubes, tables of series, and their calendars."""
