"""Starts Horizon on any image that has it, as a Horizon resource asks. Start reading at start.py.

These files are part of the pod template, so a change to one restarts every dashboard. They use
only what Horizon itself depends on, and run on Python 3.9.
"""
