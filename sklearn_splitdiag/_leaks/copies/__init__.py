"""Rows that are the same row again: exactly, slightly altered, or interpolated."""
