"""The public functions and classes: thin faces on the layers below."""
