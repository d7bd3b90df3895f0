"""Λ, KS and the audit's checks: prepare once, evaluate a batch."""
