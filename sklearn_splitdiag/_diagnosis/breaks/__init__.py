"""The test of a forward split: does the data change more suddenly than it used to?"""
